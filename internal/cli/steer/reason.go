package steer

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// Reason trims the reason that a person gives for a decision, and refuses one that a release cannot keep whole.
func Reason(text string) (string, error) {
	text = strings.TrimSpace(text)
	switch length := utf8.RuneCountInString(text); {
	case !utf8.ValidString(text):
		return "", errors.New("it must be UTF-8")
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }):
		return "", errors.New("it must be one line, with no tabs or other control characters")
	case length > api.MaxReasonLength:
		return "", fmt.Errorf("it has %d characters, and may have %d", length, api.MaxReasonLength)
	}
	return text, nil
}
