package marathon

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// AppendJSON adds a value's JSON to buf. It panics on a type that has no JSON form,
// which no input can cause.
func AppendJSON(buf []byte, value any) []byte {
	out := bytes.NewBuffer(buf)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("encoding %T: %v", value, err))
	}
	return out.Bytes()[:out.Len()-1] // without the newline
}

// List returns an empty list for nil, which JSON would write as null.
func List[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
