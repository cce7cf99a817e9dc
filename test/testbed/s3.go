package testbed

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// S3Settings has what the s3 backend needs for a server on loopback.
const S3Settings = `use_path_style = true
skip_credentials_validation = true
skip_requesting_account_id = true
skip_s3_checksum = true
`

// ServeS3 offers the folders in the cloud's .buckets to the real s3 backend. While the
// cloud has a file fail.s3, it denies everything, and with fail.s3.put, every write.
func (s *Sandbox) ServeS3() (stop func(), err error) {
	buckets := filepath.Join(s.Cloud, ".buckets")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		bucket := filepath.Join(buckets, name)
		file := filepath.Join(bucket, url.PathEscape(key))
		fail := func(status int, code string) { http.Error(w, "<Error><Code>"+code+"</Code></Error>", status) }
		switch body, _ := io.ReadAll(r.Body); {
		case exists(filepath.Join(s.Cloud, "fail.s3")),
			r.Method == http.MethodPut && exists(filepath.Join(s.Cloud, "fail.s3.put")):
			fail(http.StatusForbidden, "AccessDenied")
		case !exists(bucket):
			fail(http.StatusNotFound, "NoSuchBucket")
		case key == "":
			entries, _ := os.ReadDir(bucket)
			list := ""
			for _, entry := range entries {
				if key, _ := url.PathUnescape(entry.Name()); strings.HasPrefix(key, r.URL.Query().Get("prefix")) {
					list += "<Contents><Key>" + key + "</Key></Contents>"
				}
			}
			_, _ = io.WriteString(w, "<ListBucketResult>"+list+"</ListBucketResult>")
		case r.Method == http.MethodPut && r.Header.Get("If-None-Match") != "" && exists(file):
			fail(http.StatusPreconditionFailed, "PreconditionFailed")
		case r.Method == http.MethodPut:
			_ = os.WriteFile(file, body, 0o600)
		case r.Method == http.MethodDelete:
			_ = os.Remove(file)
		case exists(file):
			http.ServeFile(w, r, file)
		default:
			fail(http.StatusNotFound, "NoSuchKey")
		}
	}))
	s.Env = append(s.Env, AWSEnv(server.URL)...)
	return server.Close, os.MkdirAll(buckets, 0o750)
}

// S3Backend is a backend block for such a server.
func S3Backend(bucket, key string) string {
	return fmt.Sprintf("terraform {\nbackend \"s3\" {\nbucket = %q\nkey = %q\n%s}\n}\n", bucket, key, S3Settings)
}

// AWSEnv points every AWS client at one server.
func AWSEnv(address string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + address, "AWS_ENDPOINT_URL_S3=" + address, "AWS_ACCESS_KEY_ID=test",
		"AWS_SECRET_ACCESS_KEY=test", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
	}
}
