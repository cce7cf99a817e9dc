package main

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// awsProvider has buckets, which testbed.ServeS3 offers to the real s3 backend.
func awsProvider() *schema.Provider {
	named := map[string]*schema.Schema{"bucket": {Type: schema.TypeString, Required: true, ForceNew: true}}
	object := func(kind string, path func(bucket string) string) *schema.Resource {
		return &schema.Resource{
			Schema: named,
			CreateContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
				name, _ := d.Get("bucket").(string)
				if err := os.Mkdir(path(name), 0o700); err != nil {
					return diag.FromErr(err)
				}
				record("create %s %s", kind, name)
				d.SetId(name)
				return nil
			},
			ReadContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
				if _, err := os.Stat(path(d.Id())); err != nil {
					d.SetId("")
				}
				return nil
			},
			DeleteContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
				if _, err := os.Stat(cloud("fail.delete." + kind)); err == nil {
					return diag.Errorf("BucketNotEmpty")
				}
				record("delete %s %s", kind, d.Id())
				return diag.FromErr(os.RemoveAll(path(d.Id())))
			},
		}
	}
	return &schema.Provider{ResourcesMap: map[string]*schema.Resource{
		"aws_s3_bucket":            object("bucket", func(name string) string { return cloud(".buckets", name) }),
		"aws_s3_bucket_versioning": object("versioning", func(name string) string { return cloud(".versioned." + name) }),
	}}
}
