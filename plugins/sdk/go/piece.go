package rehook

// A Piece is part of a text that the host puts together. See [Text] and [SecretValue].
type Piece struct {
	Text string
	// Value takes the place of Text, unless it is nil.
	Value *SecretKey
}

// A SecretKey names one value of a Secret, and says how it is written.
type SecretKey struct {
	Secret, Key string
	Encoding    Encoding
}

// Encoding is how a Secret's value is written into a text.
type Encoding uint8

const (
	Plain      Encoding = iota
	URLEncoded          // For any part of a URL or a form.
	JSONString          // Escaped for the inside of a JSON string.
	Base64
)

// Text is a piece that stands for itself.
func Text(text string) Piece {
	return Piece{Text: text}
}

// SecretValue is a piece that stands for a value of a Secret, which the hook need not see.
func SecretValue(secret, key string, encoding Encoding) Piece {
	return Piece{Value: &SecretKey{secret, key, encoding}}
}
