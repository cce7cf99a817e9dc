package repo

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// Slug turns a root's name into one that is safe for a folder or a job, and still unique.
func Slug(name string) string {
	slug := strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if slug == name && len(slug) <= 60 {
		return slug
	}
	sum := sha256.Sum256([]byte(name))
	return strings.TrimPrefix(fmt.Sprintf("%.50s-%x", slug, sum[:4]), "-")
}
