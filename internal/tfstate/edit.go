package tfstate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
)

// document is a state with every field kept, whether or not tfstage knows it.
type document struct {
	fields    map[string]any
	resources []any
}

func (s *State) open() document {
	d := document{fields: map[string]any{"version": 4, "outputs": map[string]any{}}}
	_ = tfplan.Decode(s.Raw, &d.fields) // Parse has read it, or there is none yet
	d.resources = tfplan.AsList(d.fields["resources"])
	return d
}

func (d document) resource(i int) (resource map[string]any, instances []any) {
	resource, _ = d.resources[i].(map[string]any)
	return resource, tfplan.AsList(resource["instances"])
}

// next is the document that follows s. Terraform stores it only while s is still the one there.
func (s *State) next(d document, lineage string) []byte {
	d.fields["resources"], d.fields["serial"] = append([]any{}, d.resources...), s.Serial+1
	d.fields["lineage"] = cmp.Or(s.Lineage, lineage)
	delete(d.fields, "check_results") // they may name what has left, and the next apply writes them anew
	text, _ := json.Marshal(d.fields) // it was decoded from JSON
	return text
}

// Without returns the document that follows this one, and lacks some of its objects.
func (s *State) Without(objects []*Object) []byte {
	d := s.open()
	for _, object := range objects {
		_, instances := d.resource(object.at[0])
		instances[object.at[1]] = nil
	}
	var kept []any
	for i := range d.resources {
		resource, instances := d.resource(i)
		if instances = slices.DeleteFunc(instances, func(instance any) bool { return instance == nil }); len(instances) > 0 {
			resource["instances"], kept = instances, append(kept, resource)
		}
	}
	d.resources = kept
	return s.next(d, "")
}

// Arrival is an object of another state, and its address in this one.
type Arrival struct {
	*Object
	To addr.Address
}

// With returns the document that follows this one, and has objects from another. A first one gets the lineage.
func (s *State) With(from *State, arrivals []Arrival, lineage string) []byte {
	d, source := s.open(), from.open()
	places, renamed := map[string]int{}, map[string]string{}
	for _, object := range s.Objects {
		places[object.Stored.Resource().String()] = object.at[0]
	}
	for _, a := range arrivals {
		renamed[a.Stored.Block().String()] = a.To.Block().String()
	}
	for _, a := range arrivals {
		original, instances := source.resource(a.at[0])
		if _, has := places[a.To.Resource().String()]; !has {
			resource := maps.Clone(original)
			resource["name"], resource["instances"] = a.To.Name, []any{}
			resource["module"] = addr.Address{Module: a.To.Module}.String()
			places[a.To.Resource().String()], d.resources = len(d.resources), append(d.resources, resource)
		}
		instance, _ := instances[a.at[1]].(map[string]any)
		instance["dependencies"] = lists.Map(a.Dependencies, func(block string) string {
			return cmp.Or(renamed[block], block)
		})
		if delete(instance, "index_key"); a.To.Key == addr.StringKey(a.To.Key.Text()) {
			instance["index_key"] = a.To.Key.Text()
		} else if a.To.Key != addr.NoKey {
			instance["index_key"] = json.Number(a.To.Key.Text())
		}
		resource, others := d.resource(places[a.To.Resource().String()])
		resource["instances"] = append(others, instance)
	}
	return s.next(d, lineage)
}
