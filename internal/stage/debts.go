package stage

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/scratch"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Debt is a replacement that has been asked for and not yet made. It is the one
// thing that a state cannot hold.
type Debt struct {
	Address addr.Address `json:"address"`
	// Trigger is set while it is not certain that the change behind the debt was
	// made. The debt is due once the trigger's fingerprint is no longer Before.
	Trigger *addr.Address `json:"trigger,omitempty"`
	Before  string        `json:"before,omitempty"`
}

const ledgerVersion = 1

// ledger keeps one state's debts in the data folder between runs.
type ledger struct {
	FormatVersion int    `json:"format_version"`
	Lineage       string `json:"lineage"`
	Debts         []Debt `json:"replacements"`
}

func ledgerPath(r *root.Root) string {
	id := sha256.Sum256([]byte(r.CurrentWorkspace() + "\x00" + r.StatePath))
	return filepath.Join(r.DataPath(), "tfstage", fmt.Sprintf("owed-%x.json", id[:6]))
}

func readLedger(path string) (ledger, error) {
	var l ledger
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &l)
	}
	if err == nil && l.FormatVersion != ledgerVersion {
		err = fmt.Errorf("its format version is %d, and this tfstage reads %d", l.FormatVersion, ledgerVersion)
	}
	if err != nil {
		return l, fmt.Errorf("%s lists replacements that are still owed, and cannot be read: %w", path, err)
	}
	return l, nil
}

func writeLedger(path, lineage string, debts []Debt) error {
	if len(debts) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	text, err := json.MarshalIndent(ledger{ledgerVersion, lineage, debts}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return scratch.Publish(path, text)
}

// due returns the debts that still stand in a state.
func due(debts []Debt, state *tfstate.State) []Debt {
	var standing []Debt
	for _, debt := range debts {
		fired := debt.Trigger == nil || fingerprint(state.Objects, *debt.Trigger) != debt.Before
		if i := slices.IndexFunc(state.Objects, func(o *tfstate.Object) bool { return o.Address.Equal(debt.Address) || o.Stored.Equal(debt.Address) }); fired && i >= 0 {
			standing = append(standing, Debt{Address: state.Objects[i].Address})
		}
	}
	return standing
}

func fingerprint(objects []*tfstate.Object, instance addr.Address) string {
	for _, object := range objects {
		if object.Address.Equal(instance) && !object.Deposed {
			return object.Fingerprint()
		}
	}
	return ""
}

func debtAddresses(debts []Debt) []addr.Address {
	addresses := make([]addr.Address, len(debts))
	for i, debt := range debts {
		addresses[i] = debt.Address
	}
	return addr.Distinct(addresses)
}

func without(debts []Debt, address string) []Debt {
	return slices.DeleteFunc(slices.Clone(debts), func(debt Debt) bool { return debt.Address.String() == address })
}
