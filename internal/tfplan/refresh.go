package tfplan

import (
	"archive/zip"
	"bytes"
	"encoding/json"
)

// RefreshedNothing reports whether the refresh behind a plan file left an existing
// state exactly as it was. Applying such a plan, if it has no changes either, would
// write nothing. The file's layout is Terraform's own business, so any surprise
// gives false, and the plan is applied after all.
func RefreshedNothing(planFile string) bool {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return false
	}
	defer func() { _ = archive.Close() }()
	type snapshot struct {
		Lineage            string
		Outputs, Resources json.RawMessage
		CheckResults       json.RawMessage `json:"check_results"`
	}
	read := func(name string) (s snapshot, ok bool) {
		entry, err := archive.Open(name)
		if err != nil {
			return s, false
		}
		defer func() { _ = entry.Close() }()
		ok = json.NewDecoder(entry).Decode(&s) == nil
		return s, ok && s.Resources != nil
	}
	before, hasBefore := read("tfstate-prev")
	after, hasAfter := read("tfstate")
	return hasBefore && hasAfter && after.Lineage != "" && bytes.Equal(before.Resources, after.Resources) &&
		bytes.Equal(before.Outputs, after.Outputs) && bytes.Equal(before.CheckResults, after.CheckResults)
}
