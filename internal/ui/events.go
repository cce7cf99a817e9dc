package ui

import (
	"encoding/json"
	"maps"
	"time"
)

// rootField names the root on every -json line of a run with several.
const rootField = "tfstage_root"

// event makes a line in the format of Terraform's -json output.
func (c *Console) event(level, kind, message string, fields map[string]any) string {
	line := map[string]any{
		"@level": level, "@message": message, "@module": "tfstage.ui", "type": kind,
		"@timestamp": time.Now().Format("2006-01-02T15:04:05.000000Z07:00"),
	}
	maps.Copy(line, fields)
	text, _ := json.Marshal(line) // it holds only strings, numbers and the report's types
	return c.tagged(string(text))
}

// tagged adds the root's name to a JSON object, leaving the rest of it as written.
func (c *Console) tagged(line string) string {
	if c.name == "" {
		return line + "\n"
	}
	name, _ := json.Marshal(c.name) // a string always marshals
	return line[:len(line)-1] + `,"` + rootField + `":` + string(name) + "}\n"
}

func (c *Console) diagnosticLine(isError bool, summary, detail string) string {
	level, severity, label := "warn", "warning", "Warning: "
	if isError {
		level, severity, label = "error", "error", "Error: "
	}
	return c.event(level, "diagnostic", label+summary, map[string]any{
		"diagnostic": map[string]string{"severity": severity, "summary": summary, "detail": detail},
	})
}
