package engine

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
)

// quietFile keeps the digests of the last run's guard plans that found nothing to do. It only
// saves time, so one that cannot be read or written is none.
func (r *run) quietFile() string {
	return filepath.Join(r.Root.DataPath(), "tfstage", "quiet-"+url.PathEscape(r.Root.CurrentWorkspace()))
}

func (r *run) readQuiet() []string {
	text, _ := os.ReadFile(r.quietFile())
	return strings.Fields(string(text))
}

func (r *run) keepQuiet(digests []string) {
	if len(digests) > 0 && !slices.Equal(digests, r.readQuiet()) {
		_ = disk.Publish(r.quietFile(), []byte(strings.Join(digests, "\n")), disk.Private)
	}
}
