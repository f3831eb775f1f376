package marathon

// Footprint estimates the memory that it takes to parse a body, plan its deployment
// and describe that. Any object may be an app, whose defaults outweigh its text.
func Footprint(body []byte) int {
	const perByte, perValue, perObject = 8, 200, 4096
	size := measure(body)
	return perByte*len(body) + perValue*size.values + perObject*size.objects
}
