// Package plugins knows lock files, and the provider cache that roots share.
package plugins

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/dirhash"

	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/cliconfig"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/runner"
)

// Root is what the cache must know of one.
type Root struct {
	Dir  string
	Tofu bool
	// Wanted maps full source addresses to their version constraints.
	Wanted map[string][]string
}

// Cache lets many roots initialise at once from one provider cache.
//
// Terraform's cache is not safe for concurrent writers, and is used only for a
// provider that the root's lock file already vouches for. So an init that will
// write to it runs alone, and the lock entries that it makes are lent to later
// roots that have none and ask for the same versions.
type Cache struct {
	dir string

	writer sync.RWMutex
	mu     sync.Mutex
	lent   map[string]string // lock file text, by source and constraints
	hashes map[string]string
	// folders has a mutex for each, since the roots in one share its lock file.
	folders sync.Map
}

// NewCache uses the user's plugin cache, or else one of tfstage's own.
func NewCache(env environ.Env) *Cache {
	dir := cmp.Or(env.Get("TF_PLUGIN_CACHE_DIR"), cliconfig.Read(env.Get, true).PluginCacheDir,
		cliconfig.Read(env.Get, false).PluginCacheDir)
	if cache := binary.CacheDir(env); dir == "" && cache != "" {
		dir = filepath.Join(cache, "plugins")
	}
	c := &Cache{lent: map[string]string{}, hashes: map[string]string{}}
	if absolute, err := filepath.Abs(dir); dir != "" && err == nil && os.MkdirAll(absolute, 0o750) == nil {
		c.dir = absolute
	}
	return c
}

// Guard runs a root's init, and gives it the cache folder, if there is one.
func (c *Cache) Guard(ctx context.Context, r Root, init func(cacheDir string) error) error {
	if c == nil {
		return init("")
	}
	stored, _ := c.folders.LoadOrStore(r.Dir, &sync.Mutex{})
	folder, _ := stored.(*sync.Mutex)
	folder.Lock()
	defer folder.Unlock()
	if c.dir == "" {
		return init("")
	}
	lock := flock.New(filepath.Join(c.dir, ".tfstage.lock")) // against other runs of tfstage
	run := func(acquire func(context.Context, time.Duration) (bool, error)) error {
		if _, err := acquire(ctx, 50*time.Millisecond); err != nil && ctx.Err() != nil {
			return runner.ErrInterrupted
		}
		defer func() { _ = lock.Close() }()
		return init(c.dir)
	}
	if ran, err := c.whenWriting(r, func() error { return run(lock.TryLockContext) }); ran || err != nil {
		return err
	}
	c.writer.RLock()
	defer c.writer.RUnlock()
	return run(lock.TryRLockContext)
}

// HasAll reports whether a root's init is going to find every provider in the cache.
func (c *Cache) HasAll(r Root) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	complete, err := c.supplies(r)
	return complete && err == nil
}

// supplies lends a root what lock entries it can, and reports whether its init will
// then find every provider in the cache.
func (c *Cache) supplies(r Root) (bool, error) {
	if err := c.lend(r); err != nil {
		return false, err
	}
	locked := ReadLock(r.Dir)
	for source := range r.Wanted {
		if !c.holds(source, locked[source]) {
			return false, nil
		}
	}
	return true, nil
}

// whenWriting runs init alone if it is going to fetch anything, and reports whether it did.
func (c *Cache) whenWriting(r Root, init func() error) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if complete, err := c.supplies(r); complete || err != nil {
		return false, err
	}
	before := ReadLock(r.Dir)
	c.writer.Lock()
	defer c.writer.Unlock()
	err := init()
	clear(c.hashes)
	for source, entry := range ReadLock(r.Dir) {
		if _, chosenBefore := before[source]; !chosenBefore && err == nil {
			c.lent[r.asking(source)] = entry.Text
		}
	}
	return true, err
}

// asking is the same for roots that ask for the same versions of a provider.
func (r Root) asking(source string) string { return source + strings.Join(r.Wanted[source], ",") }

func (c *Cache) lend(r Root) error {
	added, locked := "", ReadLock(r.Dir)
	for _, source := range lists.Keys(r.Wanted) {
		if text := c.lent[r.asking(source)]; text != "" && locked[source].Text == "" {
			added += "\n" + text + "\n"
		}
	}
	if added == "" {
		return nil
	}
	if len(locked) == 0 {
		command := "terraform"
		if r.Tofu {
			command = "tofu"
		}
		added = `# This file is maintained automatically by "` + command +
			" init\".\n# Manual edits may be lost in future updates.\n" + added
	}
	return disk.Write(filepath.Join(r.Dir, LockFile), os.O_APPEND, 0o644, strings.NewReader(added))
}

// holds reports whether Terraform will take a provider from the cache as it is.
func (c *Cache) holds(source string, entry Entry) bool {
	dir := filepath.Join(c.dir, source, entry.Version, platform)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && c.hashes[dir] == "" {
		c.hashes[dir], _ = dirhash.HashDir(resolved, "", dirhash.Hash1) // empty if it cannot be read
	}
	return entry.Version != "" && slices.Contains(entry.hashes, c.hashes[dir])
}
