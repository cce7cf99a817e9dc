package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// diskSlots is how many numbered block types each bus has in Telmate's provider.
var diskSlots = []struct {
	bus   string
	count int
}{{"ide", 4}, {"sata", 6}, {"scsi", 31}, {"virtio", 16}}

func optionalBlock(attributes map[string]*schema.Schema) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Optional: true, MaxItems: 1, Elem: &schema.Resource{Schema: attributes}}
}

// proxmoxProvider keeps a VM as a file that lists its disks.
func proxmoxProvider() *schema.Provider {
	text := func() *schema.Schema { return &schema.Schema{Type: schema.TypeString, Required: true} }
	secret := func() *schema.Schema { return &schema.Schema{Type: schema.TypeString, Optional: true, Sensitive: true} }
	buses := map[string]*schema.Schema{}
	for _, family := range diskSlots {
		slots := map[string]*schema.Schema{}
		for i := range family.count {
			slots[fmt.Sprint(family.bus, i)] = optionalBlock(map[string]*schema.Schema{
				"disk": optionalBlock(map[string]*schema.Schema{"size": text(), "storage": text()}),
			})
		}
		buses[family.bus] = optionalBlock(slots)
	}
	return &schema.Provider{
		Schema: map[string]*schema.Schema{"pm_api_url": text(), "pm_api_token_id": secret(), "pm_api_token_secret": secret()},
		ResourcesMap: map[string]*schema.Resource{"proxmox_vm_qemu": {
			Schema: map[string]*schema.Schema{
				"name": {Type: schema.TypeString, Required: true, ForceNew: true}, "target_node": text(),
				"memory": {Type: schema.TypeInt, Optional: true}, "cipassword": secret(), "disks": optionalBlock(buses),
			},
			CreateContext: writeVM, UpdateContext: writeVM, ReadContext: schema.NoopContext,
			DeleteContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
				return diag.FromErr(os.Remove(cloud(d.Id())))
			},
		}},
	}
}

func writeVM(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
	d.SetId(fmt.Sprint("vm.", d.Get("name")))
	record("write %s", d.Id())
	var disks strings.Builder
	for _, family := range diskSlots {
		for i := range family.count {
			if size, ok := d.GetOk(fmt.Sprintf("disks.0.%s.0.%[1]s%d.0.disk.0.size", family.bus, i)); ok {
				fmt.Fprintf(&disks, "%s%d=%s\n", family.bus, i, size)
			}
		}
	}
	return diag.FromErr(os.WriteFile(cloud(d.Id()), []byte(disks.String()), 0o600))
}
