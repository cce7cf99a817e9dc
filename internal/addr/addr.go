// Package addr holds Terraform's addresses.
//
// An address names a module or a resource. With every key that its blocks call
// for it names one instance; with none it names a block of the configuration.
// An address prints as it parses.
package addr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/lists"
)

// Mode tells the kinds of resource apart. Its value is the prefix in an address.
type Mode string

// The modes. An action is no resource, but is addressed like one.
const (
	Managed   Mode = ""
	Data      Mode = "data"
	Ephemeral Mode = "ephemeral"
	Action    Mode = "action"
)

// Step is one module call in an address.
type Step struct {
	Name string
	Key  Key
}

// Address names a resource, or a module when Type is empty.
type Address struct {
	Module []Step
	Mode   Mode
	Type   string
	Name   string
	Key    Key
}

// Parse reads an address as -target takes it.
func Parse(text string) (Address, error) {
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return Address{}, fmt.Errorf("%q is not an address: %s", text, diags[0].Detail)
	}
	address, err := FromTraversal(traversal)
	if err != nil {
		err = fmt.Errorf("%q is not an address: %w", text, err)
	}
	return address, err
}

// FromTraversal reads an address written in a configuration.
func FromTraversal(traversal hcl.Traversal) (Address, error) {
	steps, err := namedSteps(traversal)
	if err != nil {
		return Address{}, err
	}
	var a Address
	for len(steps) >= 2 && steps[0] == (Step{Name: "module"}) {
		a.Module = append(a.Module, steps[1])
		steps = steps[2:]
	}
	if len(steps) == 0 {
		return a, nil
	}
	if len(steps) == 3 && steps[0].Key == NoKey {
		switch mode := Mode(steps[0].Name); mode {
		case Data, Ephemeral, Action:
			a.Mode, steps = mode, steps[1:]
		case "resource":
			steps = steps[1:]
		}
	}
	if len(steps) != 2 || steps[0].Key != NoKey || isReserved(steps[0].Name) {
		return Address{}, errors.New("expected module.NAME or TYPE.NAME")
	}
	a.Type, a.Name, a.Key = steps[0].Name, steps[1].Name, steps[1].Key
	return a, nil
}

func isReserved(name string) bool { return name == "module" || name == string(Data) }

func namedSteps(traversal hcl.Traversal) ([]Step, error) {
	var steps []Step
	for _, part := range traversal {
		switch part := part.(type) {
		case hcl.TraverseRoot:
			steps = append(steps, Step{Name: part.Name})
		case hcl.TraverseAttr:
			steps = append(steps, Step{Name: part.Name})
		case hcl.TraverseIndex:
			key, ok := KeyOf(part.Key)
			if !ok || len(steps) == 0 || steps[len(steps)-1].Key != NoKey {
				return nil, errors.New("a name takes one key, a string or a whole number")
			}
			steps[len(steps)-1].Key = key
		default:
			return nil, errors.New("only names and keys are allowed")
		}
	}
	return steps, nil
}

// IsModule reports whether the address names a module.
func (a Address) IsModule() bool { return a.Type == "" }

// LocalName is the resource's name within its module, without a key.
func (a Address) LocalName() string {
	if a.Mode == Managed {
		return a.Type + "." + a.Name
	}
	return string(a.Mode) + "." + a.Type + "." + a.Name
}

func (a Address) String() string {
	parts := make([]string, 0, len(a.Module)+1)
	for _, step := range a.Module {
		parts = append(parts, "module."+step.Name+step.Key.String())
	}
	if !a.IsModule() {
		parts = append(parts, a.LocalName()+a.Key.String())
	}
	return strings.Join(parts, ".")
}

// Block drops every key, leaving the address of the block in the configuration.
func (a Address) Block() Address {
	a.Module = lists.Map(a.Module, func(step Step) Step { return Step{Name: step.Name} })
	return a.Resource()
}

// Resource drops the resource's own key.
func (a Address) Resource() Address {
	a.Key = NoKey
	return a
}

// Under makes a relative address absolute.
func (a Address) Under(module []Step) Address {
	a.Module = slices.Concat(module, a.Module)
	return a
}

// IsApartFrom reports whether two addresses are in different instances of one module. Terraform ignores a
// stored dependency between such objects.
func (a Address) IsApartFrom(other Address) bool {
	own, its := Address{Module: a.Module}, Address{Module: other.Module}
	return !own.Equal(its) && own.Block().Equal(its.Block())
}

// Contains reports whether -target=a selects other. As in Terraform, only the
// last name may leave out its key to stand for all its instances.
func (a Address) Contains(other Address) bool {
	if len(other.Module) < len(a.Module) {
		return false
	}
	for i, step := range a.Module {
		allInstances := a.IsModule() && i == len(a.Module)-1 && step.Key == NoKey
		if step.Name != other.Module[i].Name || (step.Key != other.Module[i].Key && !allInstances) {
			return false
		}
	}
	if a.IsModule() {
		return true
	}
	return len(a.Module) == len(other.Module) && a.Mode == other.Mode && a.Type == other.Type &&
		a.Name == other.Name && (a.Key == NoKey || a.Key == other.Key)
}

// Equal reports whether both addresses print the same.
func (a Address) Equal(other Address) bool {
	return a.Mode == other.Mode && a.Type == other.Type && a.Name == other.Name && a.Key == other.Key &&
		slices.Equal(a.Module, other.Module)
}

// MarshalText writes the address as it parses.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText is Parse.
func (a *Address) UnmarshalText(text []byte) (err error) {
	*a, err = Parse(string(text))
	return err
}

// Strings prints each address.
func Strings(addresses []Address) []string { return lists.Map(addresses, Address.String) }

// Distinct sorts addresses by their text and drops repeats.
func Distinct(addresses []Address) []Address {
	byText := make(map[string]Address, len(addresses))
	for _, address := range addresses {
		byText[address.String()] = address
	}
	return lists.Values(byText)
}

// Listed names a few addresses in a sentence.
func Listed(addresses []Address) string {
	const most = 5
	text := strings.Join(Strings(addresses[:min(len(addresses), most)]), ", ")
	if len(addresses) > most {
		text += fmt.Sprintf(" and %d more", len(addresses)-most)
	}
	return text
}

// Flags repeats a flag for each address.
func Flags(flag string, addresses []Address) []string {
	return lists.Map(addresses, func(address Address) string { return flag + "=" + address.String() })
}
