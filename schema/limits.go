package schema

const (
	// MaxFileBytes bounds one file, in the repository and once rendered.
	MaxFileBytes = 8 << 20
	// MaxBundleBytes bounds an encoded bundle, in which content takes 4/3 of
	// its size.
	MaxBundleBytes = 32 << 20
	// MaxReasonBytes bounds the reason in an echo.
	MaxReasonBytes = 1024
	// MaxHistory is how many releases a head lists.
	MaxHistory = 20
)
