// Package plugins knows lock files, and the provider cache that roots share.
package plugins

import (
	"cmp"
	"context"
	"errors"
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
	"tfstage.internal/tfstage/internal/environ"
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

	writer  sync.RWMutex
	mu      sync.Mutex
	lent    map[string]string // lock file text, by source and constraints
	hashes  map[string]string
	folders map[string]*sync.Mutex
}

// NewCache uses the user's plugin cache, or else one of tfstage's own.
func NewCache(env environ.Env) *Cache {
	dir := cmp.Or(env.Get("TF_PLUGIN_CACHE_DIR"), cliconfig.Read(env.Get, true).PluginCacheDir,
		cliconfig.Read(env.Get, false).PluginCacheDir)
	if cache := binary.CacheDir(env); dir == "" && cache != "" {
		dir = filepath.Join(cache, "plugins")
	}
	if absolute, err := filepath.Abs(dir); dir == "" || err != nil || os.MkdirAll(absolute, 0o750) != nil {
		dir = ""
	} else {
		dir = absolute
	}
	return &Cache{dir: dir, lent: map[string]string{}, hashes: map[string]string{}, folders: map[string]*sync.Mutex{}}
}

// Guard runs a root's init, and gives it the cache folder, if there is one.
func (c *Cache) Guard(ctx context.Context, r Root, init func(cacheDir string) error) error {
	if c == nil {
		return init("")
	}
	folder := c.folderLock(r.Dir) // roots in one folder share its lock file
	folder.Lock()
	defer folder.Unlock()
	if c.dir == "" {
		return init("")
	}
	run := func(exclusive bool) error {
		lock := flock.New(filepath.Join(c.dir, ".tfstage.lock")) // against other runs of tfstage
		acquire := lock.TryRLockContext
		if exclusive {
			acquire = lock.TryLockContext
		}
		if _, err := acquire(ctx, 50*time.Millisecond); err != nil && ctx.Err() != nil {
			return runner.ErrInterrupted
		}
		defer func() { _ = lock.Close() }()
		return init(c.dir)
	}
	if ran, err := c.whenWriting(r, func() error { return run(true) }); ran || err != nil {
		return err
	}
	c.writer.RLock()
	defer c.writer.RUnlock()
	return run(false)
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
	wanted := r.Wanted
	if err := c.lend(r, wanted, ReadLock(r.Dir)); err != nil {
		return false, err
	}
	locked := ReadLock(r.Dir)
	for source := range wanted {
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
	before, wanted := ReadLock(r.Dir), r.Wanted
	c.writer.Lock()
	defer c.writer.Unlock()
	err := init()
	clear(c.hashes)
	for source, entry := range ReadLock(r.Dir) {
		if _, chosenBefore := before[source]; !chosenBefore && err == nil {
			c.lent[source+strings.Join(wanted[source], ",")] = entry.Text
		}
	}
	return true, err
}

func (c *Cache) lend(r Root, wanted map[string][]string, locked map[string]Entry) error {
	var entries []string
	for source, constraints := range wanted {
		if _, has := locked[source]; !has && c.lent[source+strings.Join(constraints, ",")] != "" {
			entries = append(entries, "\n"+c.lent[source+strings.Join(constraints, ",")]+"\n")
		}
	}
	if len(entries) == 0 {
		return nil
	}
	slices.Sort(entries)
	if len(locked) == 0 {
		command := "terraform"
		if r.Tofu {
			command = "tofu"
		}
		entries = slices.Insert(entries, 0, `# This file is maintained automatically by "`+command+
			" init\".\n# Manual edits may be lost in future updates.\n")
	}
	file, err := os.OpenFile(filepath.Join(r.Dir, LockFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(entries, ""))
	return errors.Join(err, file.Close())
}

// holds reports whether Terraform will take a provider from the cache as it is.
func (c *Cache) holds(source string, entry Entry) bool {
	dir := filepath.Join(c.dir, source, entry.Version, platform)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && c.hashes[dir] == "" {
		c.hashes[dir], _ = dirhash.HashDir(resolved, "", dirhash.Hash1) // empty if it cannot be read
	}
	return entry.Version != "" && slices.Contains(entry.hashes, c.hashes[dir])
}

func (c *Cache) folderLock(dir string) *sync.Mutex {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folders[dir] == nil {
		c.folders[dir] = &sync.Mutex{}
	}
	return c.folders[dir]
}
