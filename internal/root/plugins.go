package root

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/mod/sumdb/dirhash"

	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/cliconfig"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfconfig"
)

const lockFileName = ".terraform.lock.hcl"

// PluginCache lets many roots initialise at once from one provider cache.
//
// Terraform's cache is not safe for concurrent writers, and is used only for a
// provider that the root's lock file already vouches for. So an init that will
// write to it runs alone, and the lock entries that it makes are lent to later
// roots that have none and ask for the same versions.
type PluginCache struct {
	dir string

	writer  sync.RWMutex
	mu      sync.Mutex
	lent    map[string]string // lock file text, by source and constraints
	hashes  map[string]string
	folders map[string]*sync.Mutex
}

// NewPluginCache uses the user's plugin cache, or else one of tfstage's own.
func NewPluginCache(env runner.Env) *PluginCache {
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
	return &PluginCache{dir: dir, lent: map[string]string{}, hashes: map[string]string{}, folders: map[string]*sync.Mutex{}}
}

// guard runs a root's init with the environment that it should have.
func (c *PluginCache) guard(r *Root, init func(runner.Env) error) error {
	if c == nil {
		return init(r.TF.Env)
	}
	folder := c.folderLock(r.Dir) // roots in one folder share its lock file
	folder.Lock()
	defer folder.Unlock()
	if c.dir == "" {
		return init(r.TF.Env)
	}
	run := func(exclusive bool) error {
		lock := flock.New(filepath.Join(c.dir, ".tfstage.lock")) // against other runs of tfstage
		acquire := lock.TryRLockContext
		if exclusive {
			acquire = lock.TryLockContext
		}
		if _, err := acquire(r.Host.Context, 50*time.Millisecond); err != nil && r.Host.Context.Err() != nil {
			return runner.ErrInterrupted
		}
		defer func() { _ = lock.Close() }()
		return init(r.TF.Env.With("TF_PLUGIN_CACHE_DIR", c.dir))
	}
	if ran, err := c.whenWriting(r, func() error { return run(true) }); ran || err != nil {
		return err
	}
	c.writer.RLock()
	defer c.writer.RUnlock()
	return run(false)
}

func (c *PluginCache) hasAllOf(r *Root) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	complete, err := c.supplies(r)
	return complete && err == nil
}

// supplies lends a root what lock entries it can, and reports whether its init will
// then find every provider in the cache.
func (c *PluginCache) supplies(r *Root) (bool, error) {
	wanted := r.providersToInstall()
	if err := c.lend(r, wanted, readLock(r.Dir)); err != nil {
		return false, err
	}
	locked := readLock(r.Dir)
	for source := range wanted {
		if !c.holds(source, locked[source]) {
			return false, nil
		}
	}
	return true, nil
}

// whenWriting runs init alone if it is going to fetch anything, and reports whether it did.
func (c *PluginCache) whenWriting(r *Root, init func() error) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if complete, err := c.supplies(r); complete || err != nil {
		return false, err
	}
	before, wanted := readLock(r.Dir), r.providersToInstall()
	c.writer.Lock()
	defer c.writer.Unlock()
	err := init()
	clear(c.hashes)
	for source, entry := range readLock(r.Dir) {
		if _, chosenBefore := before[source]; !chosenBefore && err == nil {
			c.lent[source+strings.Join(wanted[source], ",")] = entry.text
		}
	}
	return true, err
}

func (c *PluginCache) lend(r *Root, wanted map[string][]string, locked map[string]lockEntry) error {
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
		if r.TF.Tofu {
			command = "tofu"
		}
		entries = slices.Insert(entries, 0, `# This file is maintained automatically by "`+command+" init\".\n# Manual edits may be lost in future updates.\n")
	}
	file, err := os.OpenFile(filepath.Join(r.Dir, lockFileName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(entries, ""))
	return errors.Join(err, file.Close())
}

// holds reports whether Terraform will take a provider from the cache as it is.
func (c *PluginCache) holds(source string, entry lockEntry) bool {
	dir := filepath.Join(c.dir, source, entry.version, platform)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && c.hashes[dir] == "" {
		c.hashes[dir], _ = dirhash.HashDir(resolved, "", dirhash.Hash1) // empty if it cannot be read
	}
	return entry.version != "" && slices.Contains(entry.hashes, c.hashes[dir])
}

func (c *PluginCache) folderLock(dir string) *sync.Mutex {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folders[dir] == nil {
		c.folders[dir] = &sync.Mutex{}
	}
	return c.folders[dir]
}

type lockEntry struct {
	version, text string
	hashes        []string
}

// readLock returns the lock file's entries by source. Terraform reports a file
// that cannot be read.
func readLock(dir string) map[string]lockEntry {
	source, _ := os.ReadFile(filepath.Join(dir, lockFileName))
	file, _ := hclsyntax.ParseConfig(source, lockFileName, hcl.InitialPos)
	body, _ := file.Body.(*hclsyntax.Body)
	entries := map[string]lockEntry{}
	for _, syntax := range body.Blocks {
		if len(syntax.Labels) != 1 {
			continue
		}
		block := &tfconfig.Block{Body: syntax.Body}
		entry := lockEntry{version: block.Text("version"), text: string(syntax.Range().SliceBytes(source))}
		for _, expr := range tfconfig.Elements(block.Expr("hashes")) {
			if hash, ok := tfconfig.Constant(expr, cty.String); ok {
				entry.hashes = append(entry.hashes, hash.AsString())
			}
		}
		entries[syntax.Labels[0]] = entry
	}
	return entries
}
