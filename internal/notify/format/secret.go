package format

import (
	"cmp"
	"crypto/x509"
	"errors"
	"net/url"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

// The keys of a receiver's Secret.
const (
	keyURL, keyToken, keyCA = "url", "token", "ca.crt"
	maxValueBytes           = 16 << 10
)

// Address reads a receiver's Secret. An error follows the words "Secret NAME", and quotes none of its values.
func (f Format) Address(secret *corev1.Secret) (Address, error) {
	// Secrets made from files tend to end in a line break.
	value := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	text, token, ca := cmp.Or(value(keyURL), f.DefaultURL), value(keyToken), value(keyCA)
	address, err := url.Parse(text)
	switch {
	case text == "":
		return Address{}, errors.New(`needs the key "url"`)
	case token == "" && f.NeedsToken:
		return Address{}, errors.New(`needs the key "token"`)
	case len(text) > maxValueBytes || len(token) > maxValueBytes:
		return Address{}, errors.New("has a url or token of more than 16 KiB")
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "":
		return Address{}, errors.New("has a url that is not an http or https address")
	case strings.ContainsFunc(token, unicode.IsControl):
		return Address{}, errors.New("has a line break or other control character in its token")
	}
	to := Address{URL: *address, Token: token, Scope: string(secret.UID)}
	if ca != "" {
		to.Roots = x509.NewCertPool()
		if !to.Roots.AppendCertsFromPEM([]byte(ca)) {
			return Address{}, errors.New("has no PEM certificate in its ca.crt")
		}
	}
	return to, nil
}
