package tfdiag

import (
	"strings"
	"testing"
)

// Most texts are shortened from those of Terraform 1.5.7, 1.11 and 1.15, and OpenTofu 1.9 and 1.11.
func TestNoHome(t *testing.T) {
	const listing, loading = "Failed to get existing workspaces: ", "Error loading the state: "
	const account = "retrieving Storage Account (Subscription: \"s\"\nStorage Account Name: \"a\"): unexpected status "
	const keys = "error getting container client: error listing access keys on the storage account: POST x\nERROR CODE: "
	const lock = `writing "gs://b/default.tflock" failed: googleapi: Error `
	for want, texts := range map[bool][]string{
		true: {
			listing + `S3 bucket "b" does not exist.`,
			listing + `S3 bucket does not exist.`,
			listing + `querying Cloud Storage failed: storage: bucket doesn't exist`,
			lock + "404: Not Found, notFound",
			lock + "404: The specified bucket does not exist., notFound",
			listing + `listing blobs: 404 with ContainerNotFound: no such container`,
			"failed to lock azure state: unexpected status 404 with ContainerNotFound",
			loading + "failed to lock azure state: 2 errors occurred:\n\t* Status=404 Code=\"ContainerNotFound\"",
			listing + `Error retrieving keys for Storage Account "a": Status=404 Code="ResourceGroupNotFound"`,
			account + "404 (404 Not Found) with error: ResourceNotFound: The Resource",
			keys + "ResourceNotFound",
			`Error loading state: namespaces "n" not found`,
			`pq: database "states" does not exist`,
			`pq: schema "app" does not exist`,
		},
		false: {
			`pq: role "admin" does not exist`,
			listing + `StatusCode: 301, api error PermanentRedirect`,
			listing + `StatusCode: 403, api error AccessDenied`,
			lock + "403: forbidden",
			lock + "404: no such encryption key",
			lock + "412: conditionNotMet",
			listing + `dial tcp: lookup a.blob.core.windows.net: no such host`,
			listing + "StatusCode=404, ErrorCode=ResourceNotFound", // a SAS token that Azure does not take
			account + "403 (403 Forbidden) with error: AuthorizationFailed",
			account + "404 (404 Not Found) with error: SubscriptionNotFound",
			keys + "AuthorizationFailed",
			`reading S3 Bucket (b) policy: NoSuchBucket`,
			`Error acquiring the state lock: ResourceNotFoundException`,
		},
	} {
		for _, text := range texts {
			var unframed []Message
			for line := range strings.SplitSeq(text, "\n") {
				unframed = append(unframed, Message{Text: line, Stderr: true})
			}
			for _, trailer := range [][]Message{{{Diagnostic: &Diagnostic{Summary: text}}}, unframed} {
				if got := Says(Result{Status: 1, Trailer: trailer}.Err("init"), NoHome); got != want {
					t.Errorf("%s, in %d messages: got %v", text, len(trailer), got)
				}
			}
		}
	}
}
