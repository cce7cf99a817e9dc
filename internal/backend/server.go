package backend

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/naming"
)

// server reduces an address to its host and port.
func server(address string) string {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.Replace(strings.ToLower(parsed.Host), "localhost", "127.0.0.1", 1)
}

// private is server, except that it is empty for a host in a public service's domains.
func private(address string, domains ...string) string {
	host := server(address)
	if slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) }) {
		return ""
	}
	return host
}

// endpoint names a URL without its secrets. Credentials in the query are left out,
// since they change. The rest tells states apart and may still be secret, so it is digested.
func endpoint(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	query := parsed.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		return naming.IsCredential(name) && !strings.EqualFold(name, "key")
	})
	name := server(address) + strings.TrimSuffix(parsed.Path, "/")
	if len(query) == 0 {
		return name
	}
	digest := sha256.Sum256([]byte(query.Encode()))
	return fmt.Sprintf("%s?%x", name, digest[:4])
}

var connectionField = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:\\.|[^'])*)'|(\S*))`)

// database reduces either form of a PostgreSQL connection string to host and name.
func database(connection string, getenv func(string) string) string {
	fields := map[string]string{}
	if parsed, err := url.Parse(connection); err == nil && parsed.Scheme != "" {
		given := map[string]string{"host": parsed.Hostname(), "port": parsed.Port(), "dbname": strings.Trim(parsed.Path, "/")}
		for name, value := range given {
			fields[name] = cmp.Or(parsed.Query().Get(name), value)
		}
	} else {
		for _, match := range connectionField.FindAllStringSubmatch(connection, -1) {
			fields[match[1]] = match[2] + match[3]
		}
	}
	host, name := cmp.Or(fields["host"], getenv("PGHOST")), cmp.Or(fields["dbname"], getenv("PGDATABASE"))
	if connection+name == "" {
		return ""
	}
	if !strings.HasPrefix(host, "/") { // a socket's folder
		host = server(host)
	}
	return host + ":" + cmp.Or(fields["port"], getenv("PGPORT"), "5432") + "/" + name
}
