package main

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// localProvider has local_file, which like the real one counts as gone once its file is missing or altered.
func localProvider() *schema.Provider {
	text := func() *schema.Schema { return &schema.Schema{Type: schema.TypeString, Required: true, ForceNew: true} }
	return &schema.Provider{ResourcesMap: map[string]*schema.Resource{"local_file": {
		Schema: map[string]*schema.Schema{"filename": text(), "content": text()},
		CreateContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId(d.Get("filename").(string))
			record("write file %s", d.Id())
			return diag.FromErr(os.WriteFile(d.Id(), []byte(d.Get("content").(string)), 0o600))
		},
		ReadContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			if content, _ := os.ReadFile(d.Id()); string(content) != d.Get("content") {
				d.SetId("")
			}
			return nil
		},
		DeleteContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			record("delete file %s", d.Id())
			return diag.FromErr(os.RemoveAll(d.Id()))
		},
	}}}
}
