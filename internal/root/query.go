package root

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// StateFlag returns -state where the run uses one.
func (r *Root) StateFlag() []string {
	switch {
	case r.copyState != "":
		return []string{"-state=" + r.copyState}
	case r.StatePath != "":
		return []string{"-state=" + r.StatePath}
	}
	return nil
}

// stateFile returns the state's file where there can be no doubt of it.
func (r *Root) stateFile() (string, bool) {
	switch {
	case r.copyState != "":
		return r.copyState, true
	case r.StatePath != "" && r.BackendType() == backend.Local:
		return tfconfig.Resolve(r.Dir, r.StatePath), true
	case r.Graph.Root.Module.Backend != nil || r.IsEncrypted():
		return "", false
	}
	recorded, err := backend.Initialised(r.DataPath())
	location, _ := r.Location() // the default backend always has one
	return location.Key, err == nil && recorded == nil
}

// State reads the current state, with pending moves followed.
func (r *Root) State() (*tfstate.State, error) {
	var document []byte
	var err error
	if path, local := r.stateFile(); local {
		if document, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	} else {
		document, err = r.read([]string{"state", "pull"})
	}
	if err != nil {
		return nil, err
	}
	state, err := tfstate.Parse(document)
	if err != nil {
		return nil, err
	}
	state.FollowMoves(r.Graph)
	return state, nil
}

func (r *Root) read(command []string, operands ...string) ([]byte, error) {
	flags, err := r.earlyFlags(command...)
	if err != nil {
		return nil, err
	}
	return r.TF.Capture("", slices.Concat(command, flags, operands)...)
}

// Inspect reads a plan file through `show -json`.
func (r *Root) Inspect(planFile string) (*tfplan.Plan, error) {
	document, err := r.read([]string{"show"}, "-json", planFile)
	if err != nil {
		return nil, err
	}
	return tfplan.Parse(document)
}

// Render returns Terraform's own rendering of a plan file.
func (r *Root) Render(planFile string) ([]byte, error) { return r.read([]string{"show"}, planFile) }

// Outputs returns what `terraform output` prints.
func (r *Root) Outputs() ([]byte, error) { return r.read([]string{"output"}, r.StateFlag()...) }

var consoleAnswer = regexp.MustCompile(`"tfstage:([A-Za-z0-9+/=]+)"`)

// Console evaluates an expression of the root module against the state, as a
// destroy without refresh would. It configures no provider. The result is a JSON
// value, and known is false when Terraform cannot tell.
func (r *Root) Console(source string) (value any, known bool) {
	line, ok := oneLine(source)
	flags, err := r.VarFlags()
	if !ok || err != nil {
		return nil, false
	}
	question := `"tfstage:${base64encode(nonsensitive(sensitive(jsonencode(` + line + `))))}"` + "\n"
	answer, err := r.TF.Capture(question, slices.Concat([]string{"console"}, flags, r.StateFlag())...)
	match := consoleAnswer.FindSubmatch(answer)
	if err != nil || match == nil {
		return nil, false
	}
	decoder := json.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(string(match[1]))))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err == nil
}

// oneLine rewrites an expression without line breaks, since the console of older
// releases reads a line at a time.
func oneLine(source string) (string, bool) {
	tokens, _ := hclsyntax.LexExpression([]byte(source), "", hcl.InitialPos) // parsed below
	var line strings.Builder
	var open []hclsyntax.TokenType
	var last hclsyntax.Token
	for i, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen:
			open = append(open, token.Type)
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen:
			open = open[:max(len(open)-1, 0)]
		case hclsyntax.TokenIdent:
			if string(token.Bytes) == "for" && last.Type == hclsyntax.TokenOBrace {
				open[len(open)-1] = token.Type // line breaks mean nothing in a for expression
			}
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			inObject := len(open) > 0 && open[len(open)-1] == hclsyntax.TokenOBrace
			if inObject && strings.HasSuffix(string(token.Bytes), "\n") && last.Type != hclsyntax.TokenOBrace && last.Type != hclsyntax.TokenComma {
				line.WriteString(",")
				last.Type = hclsyntax.TokenComma
			}
			line.WriteString(" ")
			continue
		default:
		}
		if i > 0 && token.Range.Start.Byte > tokens[i-1].Range.End.Byte {
			line.WriteString(" ")
		}
		line.Write(token.Bytes)
		last = token
	}
	_, diags := hclsyntax.ParseExpression([]byte(line.String()), "", hcl.InitialPos)
	return line.String(), !diags.HasErrors() && !strings.Contains(line.String(), "\n")
}

// FollowState makes later commands use a local state file, as -state does.
func (r *Root) FollowState(path string) { r.StatePath = path }
