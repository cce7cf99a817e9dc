package naming

import (
	"strings"
	"testing"
)

func TestIsCredential(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "security_token password client_id cluster_ca_certificate access_keys X-Amz-Signature apiKey sslrootcert args",
		false: "host token_url auth_endpoints keycloak_realm region author config_path replica_set monkey server_addresses",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsCredential(name) != want {
				t.Errorf("%s: want a credential to be %v", name, want)
			}
		}
	}
}
