package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/lipgloss/table"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/stage"
)

func (s *stream) ofResult(label string) lipgloss.Style {
	switch status, _, _ := strings.Cut(label, " "); engine.Status(status) {
	case engine.Applied, engine.Planned:
		return s.good
	case engine.Unchanged:
		return s.faint
	case engine.Failed:
		return s.bad
	default:
		return s.warning
	}
}

// Summary ends a run: with a table of its roots, or of its stages if it has one
// root. A run of one stage ends as Terraform's does, unless that counts only the last of several tries.
func (d *Display) Summary(run *report.Report, layered bool) {
	d.Close()
	staged := len(run.Roots) == 1 && len(run.Roots[0].Stages) > 0 &&
		(!run.Roots[0].Stages[0].Final || (len(run.Roots[0].Retries) > 0 && run.Command != "plan"))
	switch {
	case len(run.Roots) == 0 || (!layered && !staged):
	case d.JSON:
		d.Print(d.Run().event("info", "tfstage_summary", "Run finished", map[string]any{"report": run}))
	case layered:
		d.Print("\n" + d.rootTable(run))
	case run.Command == "drift":
	case run.Command != "plan":
		d.Print("\n" + d.stageTable(run.Roots[0]))
	default:
		d.Print(fmt.Sprintf("\n%s This is the first stage. `tfstage apply` goes on to plan what is deferred.\n",
			d.out.accent.Render(plural(run.Roots[0].Counts().Deferred, "resource")+" deferred.")))
	}
}

func seconds(duration float64) string {
	return time.Duration(duration * float64(time.Second)).Round(100 * time.Millisecond).String()
}

func row(name, result string, counts report.Counts, duration float64) []string {
	numbers := lists.Map([]int{counts.Add, counts.Change, counts.Destroy, counts.Deferred}, strconv.Itoa)
	return slices.Concat([]string{name, result}, numbers, []string{seconds(duration)})
}

func (d *Display) table(first string, rows [][]string) string {
	const resultColumn = 1
	rendered := table.New().Border(lipgloss.HiddenBorder()).
		BorderTop(false).BorderBottom(false).BorderHeader(false).BorderLeft(false).BorderRight(false).
		Headers(first, "Result", "Add", "Change", "Destroy", "Deferred", "Time").Rows(rows...).
		StyleFunc(func(row, column int) lipgloss.Style {
			style := d.out.strong.UnsetBold()
			if row == table.HeaderRow {
				style = d.out.strong
			} else if column == resultColumn {
				style = d.out.ofResult(rows[row][column])
			}
			if column > resultColumn {
				return style.Align(lipgloss.Right).PaddingLeft(1)
			}
			return style.PaddingRight(1)
		}).String()
	return strings.TrimRight(rendered, "\n ") + "\n"
}

func (d *Display) stageTable(root report.Root) string {
	rows := make([][]string, len(root.Stages))
	applied := 0
	for i, s := range root.Stages {
		result := root.Status
		if s.Applied {
			result, applied = engine.Applied, applied+1
		}
		rows[i] = row(strconv.Itoa(s.Number), string(result), s.Counts(), s.Duration)
	}
	counts, verdict := root.Counts(), d.out.good.Render("Finished in "+plural(applied, "stage")+":")
	if !root.Status.Succeeded() {
		verdict = d.out.warning.Render("Not finished. In the " + plural(applied, "stage") + " that completed:")
	}
	return d.table("Stage", rows) + fmt.Sprintf("\n%s %d added, %d changed, %d destroyed.\n", verdict, counts.Add,
		counts.Change, counts.Destroy)
}

func (d *Display) rootTable(run *report.Report) string {
	rows := make([][]string, len(run.Roots))
	inexact := false
	for i, root := range run.Roots {
		rows[i] = row(printable(root.Name), root.Label(), root.Counts(), root.Duration)
		inexact = inexact || root.Plan == stage.Preview || root.Plan == stage.Waiting
	}
	text := d.table("Root", rows)
	if inexact {
		text += "\nAn exact plan is applied as shown. Any other root is planned again once its upstream is applied.\n"
	}
	return text
}

// Consulted lists the roots that were planned out of sight, for the previews of others.
func (d *Display) Consulted(outcomes []*engine.Outcome) {
	if len(outcomes) > 0 {
		d.Run().Notice("Planned only for the preview: " + strings.Join(lists.Map(outcomes, func(o *engine.Outcome) string {
			return fmt.Sprintf("%s (%s, %s)", printable(o.Name), o.Status, seconds(o.Duration.Seconds()))
		}), ", "))
	}
}
