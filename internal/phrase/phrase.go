// Package phrase has the small parts from which messages for people are built.
package phrase

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// DetailLength bounds the text that a message quotes from a pod or a check.
const DetailLength = 256

// Plural gives "1 pod" or "3 pods".
func Plural[N int | int32](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Because puts a cause in brackets, to follow a sentence. No cause gives no brackets.
func Because(cause string) string {
	if cause == "" {
		return ""
	}
	return " (" + Clip(cause, 2*DetailLength) + ")"
}

// List lists names up to a limit, and counts the others: "a, b and 3 more".
func List(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// FirstFew lists up to three things, and counts the others: "a, b, c and 2 more".
func FirstFew(all []string) string {
	const most = 3
	text := Clip(strings.Join(all[:min(len(all), most)], ", "), DetailLength)
	if len(all) > most {
		text += fmt.Sprintf(" and %d more", len(all)-most)
	}
	return text
}

// More counts the others after the one thing that a column has room for: " +2". It is empty if there are none.
func More(others int) string {
	if others <= 0 {
		return ""
	}
	return fmt.Sprintf(" +%d", others)
}

// Duration prints a duration without its empty units: 10m, not 10m0s.
func Duration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// Time prints the time of day in UTC.
func Time(t time.Time) string { return t.UTC().Format("15:04:05 UTC") }

// Clip makes text from the cluster one printable line of at most limit characters.
func Clip(text string, limit int) string {
	runes := []rune(text)
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	for i, r := range runes {
		if !unicode.IsPrint(r) {
			runes[i] = ' '
		}
	}
	return string(runes)
}
