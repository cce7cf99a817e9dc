// Command tfstage runs Terraform in as many stages as a configuration needs.
package main

import (
	"os"

	"tfstage.internal/tfstage/internal/cli"
)

func main() { os.Exit(cli.Main()) }
