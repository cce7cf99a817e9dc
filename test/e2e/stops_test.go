//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

// killedAtEachStep runs a command again and again. Each run is killed after one more of its Terraform
// commands than the last, in a sandbox of its own, and is then finished by the same command.
func killedAtEachStep(t *testing.T, setUp, check func(sandbox), command ...string) {
	t.Helper()
	for step := 1; ; step++ {
		s := newSandbox(t, nil)
		stop, err := s.ServeS3()
		must(t, err)
		t.Cleanup(stop)
		setUp(s)
		must(t, s.KillAt(step))
		killed := s.Run(command...).Status == -1
		must(t, s.KillAt(0))
		if s.ok(command...); !killed && step < 5 {
			t.Fatalf("it took only %d steps", step)
		}
		if check(s); !killed {
			return
		}
	}
}

func ownBucket(s sandbox) {
	must(s.t, s.Write(map[string]string{"main.tf": testbed.S3Backend("own", "main") + `
terraform {
  required_providers { aws = { source = "example/aws" } }
}
resource "aws_s3_bucket" "state" { bucket = "own" }
resource "aws_s3_bucket" "logs" { bucket = "logs" }
`}))
}

func leavesNothing(s sandbox, buckets int) {
	states, _ := filepath.Glob(filepath.Join(s.Work, "*.tfstate*"))
	if made, _ := os.ReadDir(filepath.Join(s.Cloud, ".buckets")); len(made) != buckets || len(states) > 0 {
		s.t.Fatalf("the buckets %v and the states %v are left", made, states)
	}
}

func TestBootstrapSurvivesEveryStop(t *testing.T) {
	t.Parallel()
	killedAtEachStep(t, ownBucket, func(s sandbox) {
		leavesNothing(s, 2)
		s.ok("tf", "plan", "-detailed-exitcode")
	}, "tfstage", "apply", "-auto-approve", "-bootstrap")
}

func TestTeardownSurvivesEveryStop(t *testing.T) {
	t.Parallel()
	killedAtEachStep(t, func(s sandbox) {
		ownBucket(s)
		s.ok("tfstage", "apply", "-auto-approve", "-bootstrap")
	}, func(s sandbox) { leavesNothing(s, 0) }, "tfstage", "destroy", "-auto-approve", "-bootstrap")
}
