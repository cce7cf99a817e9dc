package adopt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// workspaceDir is where the local backend keeps the root's workspaces, or kept them before it had another.
func workspaceDir(member *repo.Root, config backend.Config) string {
	if config.Type != backend.Local {
		config = backend.Config{Type: backend.Local}
	}
	return filepath.Dir(filepath.Dir(config.Sketch("*", member.Dir, member.Env.Get).Key))
}

func usesWorkspaces(member *repo.Root, config backend.Config, uses []use) bool {
	return disk.Exists(workspaceDir(member, config)) ||
		slices.ContainsFunc(uses, func(u use) bool { return strings.Contains(u.template, "workspace") }) ||
		slices.ContainsFunc(member.Graph.Root.Files, func(file *tfconfig.File) bool {
			return strings.Contains(string(file.Source), "terraform.workspace")
		})
}

// workspaceFolders names the local workspaces, apart from the default one.
func workspaceFolders(member *repo.Root, config backend.Config) []string {
	entries, _ := os.ReadDir(workspaceDir(member, config)) // most roots have none
	return lists.Map(lists.Except(entries, func(e os.DirEntry) bool { return e.Type().IsRegular() }), os.DirEntry.Name)
}

// inUse keeps the workspaces whose local state is not empty, or cannot be read.
func inUse(member *repo.Root, config backend.Config, workspaces []string) []string {
	if config.Type != backend.Local {
		return nil
	}
	return lists.Where(workspaces, func(name string) bool {
		return root.MayBeInUse(config.Sketch(name, member.Dir, member.Env.Get).Key)
	})
}

// doubtStrays names the states that the rule would leave out of every run.
func (f *finding) doubtStrays(member *repo.Root, config backend.Config) {
	reached := []string{member.CurrentWorkspace()}
	if f.Workspace == envMark {
		reached = f.Environments
	}
	all := lists.Sorted(append(workspaceFolders(member, config), backend.DefaultWorkspace))
	others := lists.Except(all, func(name string) bool { return slices.Contains(reached, name) })
	if strays := inUse(member, config, others); len(strays) > 0 {
		f.doubts = append(f.doubts, "what becomes of workspaces that are in use, and that no root runs in: "+
			strings.Join(strays, ", "))
	}
}
