package marathon

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// rules is a parsed `schema` tag: what a field's value must look like, whatever
// the other fields hold. On a list or a map, bounds, enum and pattern apply to
// the elements.
//
//	required      the field must be given
//	complete      every field of this object must be given
//	nonempty      a string or list that is given must not be empty
//	unique        the list is a set: repeats are dropped
//	default=V     the value of a field that is not given
//	min=N max=N   bounds; otherwise 0 and the largest for the type
//	enum=A|B      permitted strings, in any case
//	pattern=NAME  an entry of stringPatterns
type rules struct {
	required, complete, nonempty, unique bool
	fallback                             reflect.Value
	min, max                             float64
	enum                                 []string
	pattern                              *stringPattern
}

type stringPattern struct {
	form      *regexp.Regexp // nil for any text
	maxLength int
	message   string
}

var labelPattern = regexp.MustCompile(`^` + spec.DNSLabel + `$`)

var stringPatterns = map[string]*stringPattern{
	"text": {nil, 1024, "must have 1 to 1024 characters"},
	"name": {labelPattern, 63, "must be up to 63 lower-case letters, digits and inner hyphens"},
	"port": {labelPattern, 1024, "must be lower-case letters, digits and inner hyphens"},
	"network": {
		regexp.MustCompile(`^[a-z0-9]([-a-z0-9_]*[a-z0-9])?$`), 63,
		"must be up to 63 lower-case letters, digits, and inner hyphens and underscores",
	},
}

// maxScalar keeps sums of thousandths far from overflow. In MiB it is a petabyte.
const maxScalar = 1e9

var largest = map[reflect.Kind]float64{reflect.Int: math.MaxInt32, reflect.Int64: 1 << 53, reflect.Float64: maxScalar}

type schemaField struct {
	name  string
	index []int
	typ   reflect.Type
	rules
}

// schema describes one struct type.
type schema struct {
	fields []schemaField
	known  map[string]bool // the fields, and those that only responses have
}

// readOnly lists what responses add, so that one can be sent back without warnings.
var readOnly = map[reflect.Type][]string{
	reflect.TypeFor[AppRequest](): {
		"deployments", "lastTaskFailure", "readinessCheckResults", "tasks", "taskStats", "tasksStats",
		"tasksStaged", "tasksRunning", "tasksHealthy", "tasksUnhealthy",
	},
}

var schemas sync.Map // reflect.Type to *schema

func schemaOf(t reflect.Type) *schema {
	if s, ok := schemas.Load(t); ok {
		return s.(*schema)
	}
	s := &schema{known: map[string]bool{}}
	for _, f := range fieldsOf(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		s.fields = append(s.fields, schemaField{name, f.Index, f.Type, parseRules(f)})
		s.known[name] = true
	}
	for _, name := range readOnly[t] {
		s.known[name] = true
	}
	schemas.Store(t, s)
	return s
}

// fieldsOf lists a struct's fields with those that it embeds. One that hides an
// embedded field takes its place, since faults are reported in this order.
func fieldsOf(t reflect.Type) (fields []reflect.StructField) {
	for f := range t.Fields() {
		hidden := slices.IndexFunc(fields, func(earlier reflect.StructField) bool { return earlier.Name == f.Name })
		switch {
		case f.Anonymous:
			for _, inner := range fieldsOf(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				fields = append(fields, inner)
			}
		case hidden >= 0:
			fields[hidden] = f
		default:
			fields = append(fields, f)
		}
	}
	return fields
}

// element returns the type inside any pointers, lists and maps.
func element(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t
}

// parseRules panics on a malformed tag; a test parses all of them.
func parseRules(f reflect.StructField) rules {
	r := rules{max: largest[element(f.Type).Kind()]}
	for word := range strings.FieldsSeq(f.Tag.Get("schema")) {
		var err error
		switch key, value, _ := strings.Cut(word, "="); {
		case key == "required":
			r.required = true
		case key == "complete":
			r.complete = true
		case key == "nonempty":
			r.nonempty = true
		case key == "unique":
			r.unique = true
		case key == "default":
			r.fallback, err = parseDefault(f.Type, value)
		case key == "min":
			r.min, err = strconv.ParseFloat(value, 64)
		case key == "max":
			r.max, err = strconv.ParseFloat(value, 64)
		case key == "enum":
			r.enum = strings.Split(value, "|")
		case key == "pattern" && stringPatterns[value] != nil:
			r.pattern = stringPatterns[value]
		default:
			err = strconv.ErrSyntax
		}
		if err != nil {
			panic("marathon: bad schema tag on " + f.Name + ": " + word)
		}
	}
	return r
}

func parseDefault(t reflect.Type, text string) (reflect.Value, error) {
	switch t.Kind() {
	case reflect.String:
		return reflect.ValueOf(text), nil
	case reflect.Bool:
		b, err := strconv.ParseBool(text)
		return reflect.ValueOf(b), err
	default:
		number, err := strconv.ParseFloat(text, 64)
		return reflect.ValueOf(number).Convert(t), err
	}
}
