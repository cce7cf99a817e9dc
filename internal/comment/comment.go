// Package comment keeps tfstage's one comment on a pull request: a summary for people, and
// within it the record of what that summary shows.
package comment

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/record"
	"tfstage.internal/tfstage/internal/report"
)

// Users' text never starts a line, so it cannot pass for either of these.
const (
	opening   = "<!-- tfstage review "
	separator = "\n<!-- tfstage root -->\n"
)

const version = 1

// contentV1 is stored in the comment's first line, as JSON, compressed.
type contentV1 struct {
	FormatVersion int           `json:"format_version"`
	Commit        string        `json:"commit"`
	Roots         []rootV1      `json:"roots"`
	Record        record.Record `json:"record"`
}

type rootV1 struct {
	ID     string `json:"id"`
	Label  string `json:"label"`
	Counts [4]int `json:"counts"`
	Quiet  bool   `json:"quiet,omitempty"`
	// Result is how the apply ended.
	Result string `json:"result,omitempty"`

	details string
}

func rootOf(s report.Section) rootV1 {
	counts := [4]int{s.Counts.Add, s.Counts.Change, s.Counts.Destroy, s.Counts.Deferred}
	return rootV1{ID: s.Name, Label: s.Label, Counts: counts, Quiet: s.Quiet, details: s.Details}
}

func (r rootV1) section() report.Section {
	counts := report.Counts{Add: r.Counts[0], Change: r.Counts[1], Destroy: r.Counts[2], Deferred: r.Counts[3]}
	return report.Section{Name: r.ID, Label: cmp.Or(r.Result, r.Label), Counts: counts, Quiet: r.Quiet, Details: r.details}
}

// render gives the summary what room the record leaves.
func (c *contentV1) render(limit int) (string, error) {
	head := fmt.Sprintf("## tfstage plan\n\nFor commit %s. After the merge, only what is shown here is applied.\n\n",
		report.Escaped(c.Commit))
	line, err := c.firstLine()
	if err == nil && len(line) > limit/4 {
		c.Record = c.Record.Pooled()
		line, err = c.firstLine()
	}
	text, complete := report.Summary(head, lists.Map(c.Roots, rootV1.section), separator, max(limit-len(line), 0))
	if err == nil && !complete {
		err = fmt.Errorf("the review does not fit the %d characters of a comment. Split the change, "+
			"or use -record and -reviewed", limit)
	}
	return line + text, err
}

func (c *contentV1) firstLine() (string, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipper).Encode(c), zipper.Close())
	return opening + base64.StdEncoding.EncodeToString(packed.Bytes()) + " -->\n", err
}

func parse(body string) (*contentV1, error) {
	line, text, _ := strings.Cut(strings.TrimPrefix(body, opening), " -->\n")
	c := &contentV1{}
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(line)))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unzipped, record.MaxSize)).Decode(c)
	}
	if err == nil && c.FormatVersion != version {
		err = fmt.Errorf("its format version is %d, and this tfstage reads %d", c.FormatVersion, version)
	}
	parts := strings.Split(text+"\n", separator)[1:] // a forge may trim the end
	for i := range c.Roots {
		if !c.Roots[i].Quiet && len(parts) > 0 {
			c.Roots[i].details, parts = parts[0], parts[1:]
		}
	}
	return c, err
}
