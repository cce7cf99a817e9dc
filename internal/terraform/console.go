package terraform

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

var consoleAnswer = regexp.MustCompile(`"tfstage:([A-Za-z0-9+/=]+)"`)

// Console evaluates an expression of the root module against the state, as a
// destroy without refresh would. It configures no provider. The result is nil
// when Terraform cannot tell.
func (c *Client) Console(source string) json.RawMessage {
	line, ok := oneLine(source)
	if !ok {
		return nil
	}
	tf := c.with()
	tf.stdin = strings.NewReader(`"tfstage:${base64encode(nonsensitive(sensitive(jsonencode(` + line + `))))}"` + "\n")
	answer, err := tf.capture("console", c.Root.Assignments(), c.stateFlag()...)
	match := consoleAnswer.FindSubmatch(answer)
	if err != nil || match == nil {
		return nil
	}
	value, _ := base64.StdEncoding.AppendDecode(nil, match[1]) // Terraform has encoded it
	return value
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
			if inObject && strings.HasSuffix(string(token.Bytes), "\n") && last.Type != hclsyntax.TokenOBrace &&
				last.Type != hclsyntax.TokenComma {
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
