//! Enums whose variants are fixed words on the wire.

/// Defines such an enum. In postcard a variant is its position, so new ones go last.
macro_rules! words {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $visibility enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every variant, in order.
            $visibility const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its word on the wire.
            $visibility const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl core::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(word: &str) -> crate::Result<Self> {
                let known = Self::ALL.iter().copied().find(|variant| variant.as_str() == word);
                known.ok_or_else(|| serde::de::Error::unknown_variant(word, &[$($word),*]))
            }
        }
    };
}

pub(crate) use words;
