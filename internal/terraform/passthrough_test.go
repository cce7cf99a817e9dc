package terraform

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/fixture"
)

func TestPlaceVariables(t *testing.T) {
	flags := []string{"-var-file=a b"}
	for _, c := range []struct {
		command   string
		env, want environ.Env
		left      []string
	}{
		{"apply", environ.Env{"A=1", "TF_CLI_ARGS=-var=a=1", "TF_CLI_ARGS_init=-upgrade"}, environ.Env{"A=1"}, flags},
		{"import", environ.Env{"TF_CLI_ARGS=-no-color"}, environ.Env{"TF_CLI_ARGS=-no-color"}, flags},
		{"import", environ.Env{"TF_CLI_ARGS_plan=-var=a=1"}, environ.Env{"TF_CLI_ARGS_plan=-var=a=1"}, flags},
		{
			"state pull", environ.Env{"TF_CLI_ARGS_state_pull=-var=a=1"},
			environ.Env{"TF_CLI_ARGS_state_pull='-var-file=a b' -var=a=1"}, nil,
		},
		{
			"force-unlock", environ.Env{"TF_CLI_ARGS=-var=a=1"},
			environ.Env{"TF_CLI_ARGS=-var=a=1", "TF_CLI_ARGS_force_unlock='-var-file=a b' "}, nil,
		},
	} {
		env, left := placeVariables(c.env, strings.Fields(c.command), flags)
		fixture.Equal(t, env, c.want)
		fixture.Equal(t, left, c.left)
	}
}
