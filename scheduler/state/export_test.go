package state

// Blanks returns an empty record of every type.
func Blanks() (records []Record) {
	for _, kind := range kinds {
		if kind.blank != nil {
			records = append(records, kind.blank())
		}
	}
	return records
}
