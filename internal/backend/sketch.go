package backend

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/sketch"
)

// Sketch is Locate, with sketch.Any for each part of the key that is not known or not set.
func (c Config) Sketch(workspace, dir string, getenv func(string) string) Location {
	location := c.locate(&reader{settings: c.Settings, dir: dir, getenv: getenv, gap: sketch.Any}, workspace)
	if !sketch.IsExact(location.Server) {
		location.Server = ""
	}
	return location
}

// Fits is MayBe for locations that are known in part.
func (l Location) Fits(other Location) bool {
	if l.Type != other.Type {
		return false
	}
	container, key := l.split()
	otherContainer, otherKey := other.split()
	other.Key = l.Key
	return sketch.Overlap(key, otherKey) && sketch.Overlap(container, otherContainer) && l.MayBe(other)
}

// IsBlank reports whether nothing is known that tells the state from its neighbours.
func (l Location) IsBlank() bool {
	_, key := l.split()
	return sketch.IsBlank(key)
}

// split takes off the bucket or organisation, whose name holds no slash.
func (l Location) split() (container, key string) {
	if container, key, found := strings.Cut(l.Key, "/"); found && kinds[l.Type].public {
		return container, key
	}
	return "", l.Key
}

// NamedWorkspaces sketches the names of the workspaces that the settings are written for, if
// they say. One that is chosen by tags is taken to begin with the root's folder, if that is a tag.
func (c Config) NamedWorkspaces(folder string) []string {
	r := &reader{settings: c.Settings, getenv: func(string) string { return "" }}
	if cmp.Or(r.lenient("workspace_key_prefix"), r.lenient("workspaces.prefix")) != "" {
		return []string{sketch.Any}
	}
	workspaces := &reader{settings: eval.Members(c.Settings["workspaces"])}
	if slices.Contains(workspaces.list("tags"), folder) {
		return []string{folder, folder + "-" + sketch.Any}
	}
	return nil
}

// IsSettingsFile reports whether a file's path says that it is for -backend-config.
func IsSettingsFile(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".tfbackend":
		return true
	case ".hcl", ".tfvars", ".conf", ".config":
		return strings.Contains(strings.ToLower(filepath.Base(filepath.Dir(name))+filepath.Base(name)), "backend")
	}
	return false
}
