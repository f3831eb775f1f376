package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"
	"unicode"
)

// Password is one user of --http_credentials, who is an admin. A user may have several.
type Password struct{ User, Secret string }

// SplitPasswords takes --http_credentials apart. A comma begins another user only if a colon
// follows it before the next comma, and is otherwise part of a password.
func SplitPasswords(list string) (pairs []string) {
	for piece := range strings.SplitSeq(list, ",") {
		if last := len(pairs) - 1; last >= 0 && !strings.Contains(piece, ":") {
			pairs[last] += "," + piece
		} else if last >= 0 {
			pairs = append(pairs, strings.TrimLeft(piece, " "))
		} else if list != "" {
			pairs = append(pairs, piece)
		}
	}
	return pairs
}

// ParsePasswords reads pairs such as user:password. Its error quotes none of them.
func ParsePasswords(pairs []string) (passwords []Password, _ error) {
	for _, pair := range pairs {
		user, secret, _ := strings.Cut(pair, ":")
		if user == "" || secret == "" || strings.ContainsFunc(user, unicode.IsControl) {
			return nil, errors.New("must be user:password, with neither empty")
		}
		passwords = append(passwords, Password{user, secret})
	}
	return passwords, nil
}

// among compares hashes, so that its time tells nothing about the length.
func (p Password) among(passwords []Password) bool {
	given := p.hash()
	return slices.ContainsFunc(passwords, func(known Password) bool {
		wanted := known.hash()
		return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
	})
}

func (p Password) hash() [sha256.Size]byte { return sha256.Sum256([]byte(p.User + ":" + p.Secret)) }
