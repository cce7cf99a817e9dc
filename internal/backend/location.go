// Package backend works out where a state lives, from settings alone.
package backend

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Local is the backend of a root that names none.
const Local = "local"

// DefaultWorkspace is the workspace of a root that selects none.
const DefaultWorkspace = "default"

// Config is a backend block with what -backend-config adds, or the arguments of
// a terraform_remote_state.
type Config struct {
	Type     string
	Settings map[string]cty.Value
}

// Location identifies a state. It holds no credential.
type Location struct {
	Type string
	// Server is empty for a cloud's public service, and where the settings do not say.
	Server string
	// Zone is the datacenter or region, where a key is unique only within one.
	Zone string
	Key  string
}

func (l Location) String() string {
	if place := strings.TrimSpace(l.Server + " " + l.Zone); place != "" {
		return l.Type + ":" + l.Key + " on " + place
	}
	return l.Type + ":" + l.Key
}

// MayBe reports whether both could be one state. A server that the files do not name
// may be any, since a profile or the environment of a later run can name it.
func (l Location) MayBe(other Location) bool {
	fits := func(a, b string) bool { return a == b || a == "" || b == "" }
	return l.Type == other.Type && l.Key == other.Key && fits(l.Server, other.Server) && fits(l.Zone, other.Zone)
}

// Is is MayBe, except that no server means the public one where the backend has that.
func (l Location) Is(other Location) bool {
	return l.MayBe(other) && (l.Server == other.Server || !kinds[l.Type].public)
}

// Locate finds the state of one workspace. A relative path is relative to dir.
func (c Config) Locate(workspace, dir string, getenv func(string) string) (Location, error) {
	r := &reader{settings: c.Settings, dir: dir, getenv: getenv}
	location := c.locate(r, workspace)
	return location, r.err
}

func (c Config) locate(r *reader, workspace string) Location {
	locate := kinds[c.Type].locate
	if locate == nil {
		locate = locateAny
	}
	location := locate(r, workspace)
	location.Type = cmp.Or(location.Type, c.Type)
	return location
}

// Omits names a setting that the block leaves to -backend-config although it
// decides which state is used. It is "" when a bare init is safe.
func (c Config) Omits(getenv func(string) string) string {
	if c.Type == "cloud" {
		return "" // it takes no -backend-config
	}
	r := &reader{settings: c.Settings, dir: ".", getenv: getenv}
	if c.locate(r, DefaultWorkspace); r.unset != "" {
		return r.unset
	}
	kind, known := kinds[c.Type]
	if !known && len(c.Settings) == 0 {
		return "path"
	}
	isGiven := func(name string) bool {
		if name == strings.ToUpper(name) {
			return getenv(name) != ""
		}
		value, set := c.Settings[name]
		return set && !value.IsNull()
	}
	if len(kind.oneOf) > 0 && !slices.ContainsFunc(kind.oneOf, isGiven) {
		return kind.oneOf[0]
	}
	return ""
}

// With returns the settings with others laid over them. Null ones set nothing.
func (c Config) With(others map[string]cty.Value) Config {
	settings := map[string]cty.Value{}
	maps.Copy(settings, c.Settings)
	for name, value := range others {
		if !value.IsNull() {
			settings[name] = value
		}
	}
	return Config{c.Type, settings}
}
