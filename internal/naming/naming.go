// Package naming judges a setting by the words in its name, since neither a provider's
// schema nor a URL tells who is calling from where the server is.
package naming

import (
	"regexp"
	"slices"
	"strings"
)

var (
	credentialWords = strings.Fields(`password passwd passphrase pass pwd secret token key cert certificate ca
		user username credential auth authentication authorization oauth oauth2 role jwt login arg sig signature
		apikey accesskey secretkey privatekey apitoken authtoken accesstoken sslcert sslkey sslrootcert cacert
		clientcert keyfile certfile userpass approle`)
	locationWords = strings.Fields("host hostname url uri address addr endpoint server")
	word          = regexp.MustCompile(`[A-Z]?[a-z0-9]+|[A-Z]+`)
)

func has(name string, wanted []string) bool {
	return slices.ContainsFunc(word.FindAllString(name, -1), func(found string) bool {
		found = strings.ToLower(found)
		return slices.ContainsFunc(wanted, func(w string) bool { return found == w || found == w+"s" || found == w+"es" })
	})
}

// IsLocation reports whether a setting's name says that it is a server's address.
func IsLocation(name string) bool { return has(name, locationWords) }

// IsCredential reports whether a setting's name says that it identifies the caller.
func IsCredential(name string) bool {
	isClientID := has(name, []string{"client"}) && has(name, []string{"id"})
	return (has(name, credentialWords) || isClientID) && !IsLocation(name)
}

// IsName reports whether a resource's argument may be the name that it is reached by.
func IsName(name string) bool {
	return has(name[strings.LastIndex(name, "_")+1:], []string{"name", "hostname", "fqdn", "domain"})
}

// IsTunnel reports whether a data source's type says that it opens a connection.
func IsTunnel(name string) bool { return has(name, []string{"tunnel", "forward", "forwarding"}) }
