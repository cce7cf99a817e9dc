package stage

import "fmt"

// refreshOnly plans the one stage of a -refresh-only run. A provider whose source
// does not exist is left out, since nothing will be created for it.
func (p *planner) refreshOnly() (*Stage, error) {
	for p.closeSourceless(); ; {
		request := p.request()
		a, err := p.plan(p.run.root, request, len(p.blocks) > 0)
		if err != nil {
			return nil, err
		}
		if p.vanished = append(p.vanished, a.plan.Vanished...); p.closeSourceless() {
			continue
		}
		if a.failed() {
			return nil, a.failure(a.result.Trailer, !a.ours)
		}
		stage := a.stage(Ordinary)
		if a.ours {
			stage.Final, stage.Waits = true, p.waits()
		}
		return stage, nil
	}
}

// closeSourceless blocks each provider that reads something which does not exist.
func (r *round) closeSourceless() bool {
	var blocks []block
	for _, gate := range r.gates {
		for _, read := range gate.Sources() {
			stored := len(r.covered(read))
			if len(r.live(read)) < stored || (stored == 0 && r.mayExist(read)) {
				blocks = append(blocks, block{node: gate.Node, reason: fmt.Sprintf("%s reads %s, which does not exist, so its objects are not refreshed.", gate, read)})
			}
		}
	}
	return r.add(blocks...)
}
