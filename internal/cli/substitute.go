package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// referenceStart is no valid expansion in a shell, so commands do not have it by chance.
const referenceStart = "${var."

var (
	reference = regexp.MustCompile(`\$?\$\{var\.(?:(` + variableName + `)\})?`)
	literal   = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$`)
)

// substitution fills in the strings of a JSON body. A value therefore cannot change
// the structure around it, and needs no escapes.
type substitution struct {
	*variables
	body   []byte
	tokens *json.Decoder
	fail   func(path, message string)
	// out stands for body[:copied].
	out    []byte
	copied int64
}

// substitute reports what it cannot fill in to fail. The body is valid JSON.
func (v *variables) substitute(body []byte, fail func(path, message string)) []byte {
	if !bytes.Contains(body, []byte("{var.")) {
		return body
	}
	s := substitution{variables: v, body: body, tokens: json.NewDecoder(bytes.NewReader(body)), fail: fail}
	s.tokens.UseNumber()
	s.value("", marathon.Top())
	return append(s.out, body[s.copied:]...)
}

func (s *substitution) value(path string, place marathon.Place) {
	opening := s.token(path, place)
	if opening != json.Delim('{') && opening != json.Delim('[') {
		return
	}
	for i := 0; s.tokens.More(); i++ {
		if opening == json.Delim('[') {
			s.value(fmt.Sprintf("%s(%d)", path, i), place.Inside(""))
		} else {
			key, _ := s.token(path, nil).(string)
			s.value(path+"/"+key, place.Inside(key))
		}
	}
	s.token(path, nil)
}

// token returns the next one as it was, and fills it in if it is a string.
func (s *substitution) token(path string, place marathon.Place) json.Token {
	before := s.tokens.InputOffset()
	token, _ := s.tokens.Token()
	text, _ := token.(string)
	if !strings.Contains(text, referenceStart) {
		return token
	}
	start := before + int64(bytes.IndexByte(s.body[before:], '"'))
	s.out, s.copied = append(s.out, s.body[s.copied:start]...), s.tokens.InputOffset()
	if text = s.expand(path, text); place.TakesLiteral() && literal.MatchString(text) {
		s.out = append(s.out, text...)
	} else {
		s.out = appendJSON(s.out, text)
	}
	return token
}

func (s *substitution) expand(path, text string) string {
	size := len(s.out)
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasPrefix(found, "$$") {
			return found[1:]
		}
		name := strings.TrimSuffix(found[len(referenceStart):], "}")
		value, set := s.values[name]
		s.used[name] = true
		switch size += len(value); {
		case name == "":
			s.fail(path, "a variable is written ${var.NAME}; write $${var. for the text itself")
		case !set:
			s.fail(path, fmt.Sprintf("the variable %s has no value; give it with --var %s=VALUE or --var_file", name, name))
		case value == "" && strings.HasSuffix(path, "/id"):
			s.fail(path, fmt.Sprintf("the variable %s is empty, so the id would name something else", name))
		case size > marathon.MaxBodyBytes:
			s.fail(path, errTooLarge.Error())
			return ""
		}
		return value
	})
}
