package probe

import (
	"os"
	"sync"
)

// allowNegativeSerials has Go read certificates with a negative serial number, which Java's
// tools have made. There is only this switch for the whole process. It is not in go.mod, which
// would miss programs that add their own operators. A GODEBUG that the user has set wins.
var allowNegativeSerials = sync.OnceFunc(func() {
	_ = os.Setenv("GODEBUG", "x509negativeserial=1,"+os.Getenv("GODEBUG")) // fails only for a bad name
})
