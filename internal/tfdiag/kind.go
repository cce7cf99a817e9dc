package tfdiag

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"tfstage.internal/tfstage/internal/graph"
)

// Kind is something that a diagnostic may say. One may be of several kinds.
type Kind uint8

// The kinds.
const (
	UnknownCount Kind = iota
	UnknownEnabled
	UnknownForEach
	UnknownImport
	MissingFile
	// UnknownType is a Kubernetes server that does not have the kind of a custom resource.
	UnknownType
	// CoreRule is one of Terraform's own rules, as opposed to a provider's complaint.
	CoreRule
	NeedsInit
	NeedsMigration
	// NoHome is a backend whose bucket, container, database or namespace does not exist.
	NoHome
	Locked
	// SharedLock is the lock that a pg backend's states share, and SetUpTwice a race to make its tables.
	SharedLock
	SetUpTwice
	StalePlan
	// Unsaved is a state that could not be stored after an apply, and SavedAside one that went to a file instead.
	Unsaved
	SavedAside
	Sensitive
	TupleForEach
	WrongType
	UnexpectedSetting
	Targeting
	StateFlag
	IncompleteLock
	// Unreachable is a server that does not answer, and Denied one that rejects the caller.
	Unreachable
	Denied
	// Passing is throttling, a broken connection, or something that has yet to spread through a cloud.
	Passing
)

// The summaries of an unknown value are also those of a sensitive or an invalid one.
const unknown = `.*\n.*(cannot be determined until apply|known only after apply|known until (the )?apply|must be known)`

// noHome has only the backends' own sentences: a provider says NoSuchBucket too. Init finds a home missing
// when it lists the states. In a folder that is initialised, it is found by the lock for a first state.
var noHome = []string{
	`S3 bucket ("[^"]*" )?does not exist\.`,
	`querying Cloud Storage failed: storage: bucket doesn't exist`,
	`\.tflock" failed: googleapi: Error 404: (Not Found|The specified bucket does not exist)`,
	// Only of an account: for a container, Azure also says this to a caller whom it does not know.
	`(retrieving (keys? for )?Storage Account|access keys on the storage account).*Resource(Group)?NotFound\b`,
	`(existing workspaces|inspecting states|load(ing)? (the )?state|refreshing state|lock azure state).*` +
		`(ContainerNotFound|namespaces "[^"]*" not found|(?i:namespace \S+ does not exist))`,
	`^(\n|Error: )?pq: (database|schema|relation) "[^"]*" does not exist`,
}

// wordings match a summary and a detail, each on one line.
var wordings = compile(map[Kind]string{
	UnknownCount:   `(?i)^invalid count argument` + unknown,
	UnknownEnabled: `(?i)^invalid enabled argument` + unknown,
	UnknownForEach: `(?i)^invalid for_each (set )?argument` + unknown,
	UnknownImport:  `(?i)import` + unknown,
	MissingFile: `(Invalid function argument|Error in function call).*\n` +
		`.*(no file exists|no such file|cannot find the (file|path))`,
	UnknownType: `no matches for kind "`,
	CoreRule: `(?i)(cannot be destroyed|condition failed|invalid|unsupported|missing required|conflicting|cycle|` +
		`moved resource|state lock).*\n`,
	NeedsInit:         `(terraform|tofu) init|Required plugins are not installed|Failed to load plugin schemas`,
	NeedsMigration:    `remove the "-input=false" option`,
	NoHome:            `(?s)` + strings.Join(noHome, "|"),
	Locked:            `state lock`,
	SharedLock:        `(?i)already locked for workspace creation`,
	SetUpTwice:        `pq: .*(pg_(class|type|namespace)_\w+_index|(schema|relation|type) "[^"]*" already exists)`,
	StalePlan:         `Saved plan is stale`,
	Unsaved:           `^Failed to persist state to backend\n`,
	SavedAside:        `written to the file "errored\.tfstate"`,
	Sensitive:         `(?i)sensitive`,
	TupleForEach:      `for_each.*\n.*tuple`,
	WrongType:         `^Incorrect attribute value type`,
	UnexpectedSetting: `^(Unsupported block type|Unsupported argument|Too many)`,
	Targeting:         `^(Resource targeting is in effect|Applied changes may be incomplete)\n`,
	StateFlag:         `^Deprecated flag: -state\n`,
	IncompleteLock:    `^Incomplete lock file`,
	Unreachable: `(?i)connection refused|actively refused|no such host|no route to host|network is unreachable|` +
		`i/o timeout|handshake timeout|connection reset|connection timed out|(unexpected|:) EOF\b|bad connection|` +
		`system is starting up|not yet accepting connections|currently unable to handle|` +
		`bad gateway|service unavailable|gateway time-?out`,
	Denied: `(?i)unauthori[sz]ed|unauthenticated|authentication failed|access ?denied|permission denied|forbidden|` +
		`provide credentials|invalid token|token (has |is )?expired|expired ?token`,
	Passing: `(?i)too many requests|throttl|rate ?(limit|exceeded)|RequestLimitExceeded|SlowDown|` +
		`bad gateway|service ?unavailable|gateway time-?out|temporarily unavailable|try again later|` +
		`connection reset|broken pipe|unexpected EOF|i/o timeout|handshake timeout|Client\.Timeout|RequestTimeout|` +
		`cannot be assumed|Invalid IAM Instance Profile|PrincipalNotFound|ConcurrentModification|` +
		`AnotherOperationInProgress|object has been modified`,
})

func compile(patterns map[Kind]string) map[Kind]func() *regexp.Regexp {
	compiled := map[Kind]func() *regexp.Regexp{}
	for kind, pattern := range patterns {
		compiled[kind] = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	}
	return compiled
}

func (d *Diagnostic) text() string { return d.Summary + "\n" + d.Detail }

// Is reports whether the diagnostic is of any of the kinds.
func (d *Diagnostic) Is(kinds ...Kind) bool {
	return slices.ContainsFunc(kinds, func(kind Kind) bool { return wordings[kind]().MatchString(d.text()) })
}

// Phrase returns the words that make the diagnostic one of a kind. They are never the user's.
func (d *Diagnostic) Phrase(kind Kind) string {
	return strings.Trim(wordings[kind]().FindString(d.text()), ": ")
}

// Matches reports whether the diagnostic fits a pattern of the user's.
func (d *Diagnostic) Matches(pattern *regexp.Regexp) bool { return pattern.MatchString(d.text()) }

// Gate returns the kind of gate that an error is about, if it is about one.
func (d *Diagnostic) Gate() (graph.GateKind, bool) {
	gates := []graph.GateKind{graph.FileGate, graph.CountGate, graph.EnabledGate, graph.ForEachGate, graph.ImportGate}
	for i, kind := range []Kind{MissingFile, UnknownCount, UnknownEnabled, UnknownForEach, UnknownImport} {
		if d.Is(kind) {
			return gates[i], true
		}
	}
	return "", false
}

// MayLackDependency reports whether an error may come from a provider that did not
// find something on its server.
func (d *Diagnostic) MayLackDependency() bool {
	return (d.Address != "" || d.File == "") && !d.Is(CoreRule)
}

// MayBeCurable reports whether a stage may help with an error.
func (d *Diagnostic) MayBeCurable() bool {
	_, isGate := d.Gate()
	return isGate || d.MayLackDependency()
}
