package runner

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
)

// Mode is what a plan sets out to do.
type Mode string

// The planning modes. Each but the first is also its flag's name.
const (
	Normal      Mode = "normal"
	Destroy     Mode = "destroy"
	RefreshOnly Mode = "refresh-only"
)

// PlanRequest is one `terraform plan`.
type PlanRequest struct {
	Mode                        Mode
	Targets, Excludes, Replaces []addr.Address
	NoRefresh                   bool
	// Flags are passed on as they are.
	Flags []string
	Out   string
}

// Args builds the command line.
func (r PlanRequest) Args() []string {
	return slices.Concat([]string{"plan", "-input=false", "-detailed-exitcode", "-out=" + r.Out}, r.Flags, r.Selection())
}

// Selection returns the flags that say what is planned.
func (r PlanRequest) Selection() []string {
	var flags []string
	if r.Mode == Destroy || r.Mode == RefreshOnly {
		flags = append(flags, "-"+string(r.Mode))
	}
	if r.NoRefresh {
		flags = append(flags, "-refresh=false")
	}
	return slices.Concat(flags, AddressFlags("-target", r.Targets), AddressFlags("-exclude", r.Excludes), AddressFlags("-replace", r.Replaces))
}

// AddressFlags repeats a flag for each address.
func AddressFlags(flag string, addresses []addr.Address) []string {
	flags := make([]string, len(addresses))
	for i, address := range addresses {
		flags[i] = flag + "=" + address.String()
	}
	return flags
}
