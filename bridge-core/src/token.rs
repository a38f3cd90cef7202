use std::fmt;

use rand::TryRng;
use rand::rngs::SysRng;
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

const SELECTOR_BYTES: usize = 8;
const SECRET_BYTES: usize = 32;

/// The secret that admits a process to a root. `Debug` hides it, and `==` takes constant time.
#[derive(Clone)]
pub struct Token(SecretString);

impl Token {
    /// A new token: 64 bits to look it up by, then 256 secret ones, all from the system's generator.
    ///
    /// # Panics
    ///
    /// If the system has no random generator.
    pub fn generate() -> Self {
        let mut bytes = [0; SELECTOR_BYTES + SECRET_BYTES];
        SysRng.try_fill_bytes(&mut bytes).expect("the system's random generator works");
        hex::encode(bytes).into()
    }

    /// The secret itself. Keep it out of logs and argument lists.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<String> for Token {
    fn from(secret: String) -> Self {
        Self(secret.into())
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.expose().as_bytes().ct_eq(other.expose().as_bytes()).into()
    }
}

impl Eq for Token {}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(hidden)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_token_matches() {
        let token = Token::generate();
        let text = token.expose();
        assert_eq!(token, Token::from(text.to_owned()));
        for other in [String::new(), text[..text.len() - 1].into(), format!("{text}0"), "é".repeat(40)] {
            assert_ne!(token, Token::from(other));
        }
        assert_ne!(token, Token::generate());
    }
}
