package permit

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// tokenPrefix lets a scanner for leaked credentials recognise a token.
const tokenPrefix = "ekiden_"

var tokenName = regexp.MustCompile(`^[a-z0-9][-a-z0-9.]{0,62}$`)

// ValidTokenName reports whether a token may have this name.
func ValidTokenName(name string) bool { return tokenName.MatchString(name) }

// TokenText returns what the holder of an access token sends. random has at least 128 bits that
// nobody can guess, so that a quick hash is enough.
func TokenText(name, random string) string { return tokenPrefix + name + "_" + random }

// TokenName returns the name in a text that has the form of a token.
func TokenName(text string) (name string, ok bool) {
	rest, prefixed := strings.CutPrefix(text, tokenPrefix)
	name, _, found := strings.Cut(rest, "_")
	return name, prefixed && found
}

// TokenHash returns all that is stored of a token's text.
func TokenHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
