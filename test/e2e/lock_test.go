//go:build unix

package e2e

import (
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

// TestWaitingForTheLock starts a run while another one is making the server.
func TestWaitingForTheLock(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{
		"versions.tf": testbed.Versions, "main.tf": gated,
		"slow_override.tf": `resource "vmc_sddc" "main" { create_seconds = 4 }`,
	})
	s.ok("tf", "init")
	other := s.Command("tf", "apply", "-auto-approve", "-target=vmc_sddc.main")
	must(t, other.Start())
	s.await("the other run to begin", func() bool { return len(s.Calls("^begin")) > 0 })
	s.ok("tfstage", "apply", "-auto-approve", "-lock-timeout=2m")
	must(t, other.Wait())
	s.holds("sddc-a sddc-a/segment.web")
}

// TestOvertakenBetweenPlanAndApply has another run change the state while a plan is reviewed.
func TestOvertakenBetweenPlanAndApply(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{
		"versions.tf": testbed.Versions, "main.tf": gated + `resource "terraform_data" "x" {}`,
	})
	s.ok("tf", "init")
	s.ok("tf", "apply", "-auto-approve", "-target=terraform_data.x")
	const overtake = "-stage-check=test -e done || { touch done && tf apply -auto-approve -target=vmc_sddc.main; }"
	mentions(t, s.ok("tfstage", "apply", "-auto-approve", overtake).Said(), "Another run changed the state")
	s.holds("sddc-a sddc-a/segment.web")
}
