package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// currentToken is the only token that servers accept. A test lets it expire by writing $FAKE_CLOUD/.token.
func currentToken() string {
	generation, _ := os.ReadFile(cloud(".token"))
	return "token-" + strings.TrimSpace(string(generation))
}

// lookup is a data source that gives a value for a host.
func lookup(name string, value func(host string) string) *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"host": {Type: schema.TypeString, Required: true}, name: {Type: schema.TypeString, Computed: true},
		},
		ReadContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId(name)
			return diag.FromErr(d.Set(name, value(d.Get("host").(string))))
		},
	}
}

// openTunnel gives an address that works only for the Terraform process that asked.
func openTunnel(host string) string { return fmt.Sprintf("%s~%d", host, os.Getppid()) }

func throughTunnel(address string) (host string, err error) {
	host, owner, isTunnel := strings.Cut(address, "~")
	if isTunnel && owner != strconv.Itoa(os.Getppid()) {
		return "", fmt.Errorf("dial %s: connection refused", address)
	}
	return host, nil
}

// countDown reports whether a file in the cloud holds a number above zero, and lowers it.
func countDown(name string) bool {
	text, _ := os.ReadFile(cloud(name))
	left, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return left > 0 && os.WriteFile(cloud(name), []byte(strconv.Itoa(left-1)), 0o600) == nil
}
