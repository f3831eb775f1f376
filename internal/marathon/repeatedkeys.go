package marathon

import (
	"bytes"
	"encoding/json"
)

// warnRepeats names the keys that an object has twice, of which the last counts.
// Reading tokens is slow, so it waits for a sign: parsed has fewer keys than its body.
func (r *findings) warnRepeats(body []byte, parsed object) {
	if countKeys(parsed) < measure(body).keys {
		findRepeats(r.top(), json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte(byteOrderMark)))))
	}
}

func countKeys(value any) (n int) {
	switch value := value.(type) {
	case object:
		for _, member := range value {
			n += 1 + countKeys(member)
		}
	case []any:
		for _, item := range value {
			n += countKeys(item)
		}
	}
	return n
}

// findRepeats reads one value, which has been parsed before and so gives no error.
func findRepeats(at *site, tokens *json.Decoder) {
	switch opening, _ := tokens.Token(); opening {
	case json.Delim('{'):
		for seen := map[string]bool{}; tokens.More(); {
			token, _ := tokens.Token()
			key, _ := token.(string)
			if seen[key] {
				at.field(key).ignore("it is given again further on")
			}
			seen[key] = true
			findRepeats(at.field(key), tokens)
		}
	case json.Delim('['):
		for i := 0; tokens.More(); i++ {
			findRepeats(at.item(i), tokens)
		}
	default:
		return
	}
	_, _ = tokens.Token() // the closing bracket
}
