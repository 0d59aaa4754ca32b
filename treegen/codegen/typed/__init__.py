"""The languages whose row is a typed record: Java, Go, Rust and C#."""
