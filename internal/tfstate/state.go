// Package tfstate reads a state as `terraform state pull` prints it. Unlike
// `show -json`, that form names each object's provider alias and needs no provider.
package tfstate

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
)

// State is one snapshot. The zero value is a state that does not exist yet.
type State struct {
	Lineage string
	Serial  uint64
	Objects []*Object
	Outputs map[string]Output
	// Raw is the document that was read.
	Raw []byte
	// MovesModules is set where the program also moves a module that gains or loses a count.
	MovesModules bool
}

// Output is a root output.
type Output struct {
	Value, Type json.RawMessage
	Sensitive   bool
}

// Object is one resource instance.
type Object struct {
	// Address is where the object will be once pending moves are recorded, and
	// Stored where it is now.
	Address, Stored addr.Address
	Provider        Provider
	// Dependencies has the blocks that it depended on when it was last applied.
	Dependencies     []string
	Attributes       json.RawMessage
	Deposed, Tainted bool
	// at is its resource's place in the document, and its own within that.
	at [2]int
}

// Provider is a provider configuration's address.
type Provider struct {
	Module []addr.Step
	Source tfconfig.Source
	Alias  string
	// Key is the instance, under OpenTofu's provider for_each.
	Key addr.Key
}

// IsManaged tells a resource from a data source.
func (o *Object) IsManaged() bool { return o.Address.Mode == addr.Managed }

// IsMoving reports whether the next plan records a move of the object.
func (o *Object) IsMoving() bool { return !o.Address.Equal(o.Stored) }

// Values decodes the object's attributes.
func (o *Object) Values() any { return tfplan.Decoded(o.Attributes) }

// Fingerprint changes whenever the object's attributes do.
func (o *Object) Fingerprint() string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, o.Attributes) // it was decoded as JSON
	return fmt.Sprintf("%x", sha256.Sum256(compact.Bytes()))
}

// Identity is the same in each state that has the real object, whatever else has changed since.
// Objects on two servers may share one too, where the id is only a name.
func (o *Object) Identity() string {
	var names struct {
		ID  any
		ARN string
	}
	_ = tfplan.Decode(o.Attributes, &names) // an arn that is no text tells nothing
	// Every random_password, random_shuffle and consul_keys has one of the last three ids.
	if slices.Contains([]any{nil, "", "none", "-", "consul"}, names.ID) {
		values, _ := json.Marshal(o.Values()) // sorts the members, which a move between states does too
		names.ID = fmt.Sprintf("%x", sha256.Sum256(values))
	}
	return fmt.Sprintf("%s %v %s", o.Address.Type, names.ID, names.ARN)
}

// Parse reads a state. Empty input is a state that does not exist yet.
func Parse(document []byte) (*State, error) {
	if len(bytes.TrimSpace(document)) == 0 {
		return &State{}, nil
	}
	var raw struct {
		Version   int
		Lineage   string
		Serial    uint64
		Outputs   map[string]Output
		Resources []struct {
			Module, Mode, Type, Name, Provider string
			Instances                          []struct {
				IndexKey        any `json:"index_key"`
				Deposed, Status string
				Provider        string // set in place of the resource's under OpenTofu's provider for_each
				Attributes      json.RawMessage
				Dependencies    []string
			}
		}
	}
	if err := json.Unmarshal(document, &raw); err != nil {
		return nil, fmt.Errorf("the state cannot be read: %w", err)
	}
	if raw.Version != 4 {
		return nil, errors.New("the state is encrypted, or not in format version 4")
	}
	state := &State{Lineage: raw.Lineage, Serial: raw.Serial, Outputs: raw.Outputs, Raw: document}
	providers := map[string]Provider{} // a few serve all the objects
	for i, resource := range raw.Resources {
		address, err := addr.Parse(resource.Module)
		if err != nil && resource.Module != "" {
			return nil, fmt.Errorf("the state cannot be read: %w", err)
		}
		address.Mode = addr.Mode(strings.TrimPrefix(resource.Mode, "managed"))
		address.Type, address.Name = resource.Type, resource.Name
		for j, instance := range resource.Instances {
			switch key := instance.IndexKey.(type) {
			case string:
				address.Key = addr.StringKey(key)
			case float64:
				address.Key = addr.IntKey(int(key))
			default:
				address.Key = addr.NoKey
			}
			provider := resource.Provider + instance.Provider
			if _, parsed := providers[provider]; !parsed {
				providers[provider] = parseProvider(provider)
			}
			state.Objects = append(state.Objects, &Object{
				Address: address, Stored: address, Provider: providers[provider],
				Dependencies: instance.Dependencies, Attributes: instance.Attributes, Deposed: instance.Deposed != "",
				Tainted: instance.Status == "tainted", at: [2]int{i, j},
			})
		}
	}
	return state, nil
}

var providerAddress = regexp.MustCompile(`^(?:(.*?)\.)?provider\["([^"]+)"\](?:\.([^\[.]+))?(\[.*\])?`)

func parseProvider(text string) Provider {
	match := providerAddress.FindStringSubmatch(text)
	if match == nil {
		return Provider{}
	}
	module, _ := addr.Parse(match[1]) // empty in the root
	keyed, _ := addr.Parse("a.b" + match[4])
	return Provider{module.Module, tfconfig.ParseSource(match[2]), match[3], keyed.Key}
}

// Managed leaves out the data sources.
func (s *State) Managed() []*Object { return lists.Where(s.Objects, (*Object).IsManaged) }

// IsEmpty reports whether there is nothing to destroy.
func (s *State) IsEmpty() bool { return len(s.Outputs)+len(s.Managed()) == 0 }

// Version tells states apart.
type Version struct {
	Lineage string
	Serial  uint64
}

// Version is zero for all states that hold nothing, since some backends make one up each time they are asked.
func (s *State) Version() Version {
	if s.IsEmpty() {
		return Version{}
	}
	return Version{s.Lineage, s.Serial}
}

// AddressesOf lists the addresses of objects, sorted.
func AddressesOf(objects []*Object) []addr.Address {
	return addr.Distinct(lists.Map(objects, func(o *Object) addr.Address { return o.Address }))
}

// FingerprintAt is that of the object at an address, or empty.
func FingerprintAt(objects []*Object, instance addr.Address) string {
	for _, object := range objects {
		if object.Address.Equal(instance) && !object.Deposed {
			return object.Fingerprint()
		}
	}
	return ""
}

// SameObjects reports whether two states hold the same objects with the same values. A
// lineage would not do: a backend that holds no state yet gives a pushed one a new lineage.
func (s *State) SameObjects(other *State) bool {
	list := func(state *State) []string {
		return slices.Sorted(slices.Values(lists.Map(state.Objects, func(o *Object) string {
			return o.Stored.String() + " " + o.Fingerprint()
		})))
	}
	return slices.Equal(list(s), list(other))
}

// Emptied returns the document that follows this one and holds nothing.
func (s *State) Emptied() []byte {
	return fmt.Appendf(nil, `{"version":4,"lineage":%q,"serial":%d,"outputs":{},"resources":[]}`, s.Lineage, s.Serial+1)
}
