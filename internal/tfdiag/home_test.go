package tfdiag

import "testing"

func TestNoHome(t *testing.T) {
	const listing = "Failed to get existing workspaces: "
	for text, want := range map[string]bool{
		listing + `S3 bucket "b" does not exist.`:                                true,
		listing + `S3 bucket does not exist.`:                                    true,
		listing + `querying Cloud Storage failed: storage: bucket doesn't exist`: true,
		listing + `listing blobs: 404 with ContainerNotFound: no such container`: true,
		listing + `retrieving keys: Status=404 Code="ResourceGroupNotFound"`:     true,
		`Error loading state: namespaces "n" not found`:                          true,
		`pq: database "states" does not exist`:                                   true,
		`pq: role "admin" does not exist`:                                        false,
		listing + `StatusCode: 301, api error PermanentRedirect`:                 false,
		listing + `StatusCode: 403, api error AccessDenied`:                      false,
		listing + `dial tcp: lookup a.blob.core.windows.net: no such host`:       false,
		`reading S3 Bucket (b) policy: NoSuchBucket`:                             false,
		`Error acquiring the state lock: ResourceNotFoundException`:              false,
	} {
		if got := (&Diagnostic{Summary: text}).Is(NoHome); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
