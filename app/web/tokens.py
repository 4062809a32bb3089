"""Bearer JWTs: `sub` is the user, and "operator" among `roles` makes them an operator."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

import jwt
from fastapi import HTTPException

from errors import BadInput, Unavailable
from memory import checked_id
from settings import Settings
from state.context import STUDIO_IDENTITY

OPERATOR = "operator"

_SECRET_BYTES = 32  # RFC 7518's minimum: a shorter one can be guessed from a single token


@dataclass(frozen=True)
class Identity:
    user: str
    operator: bool


class Tokens:
    def __init__(self, settings: Settings) -> None:
        secret, url = settings.auth_jwt_secret, settings.auth_jwks_url
        self._secret = secret.get_secret_value() if secret else ""
        if secret and len(self._secret.encode()) < _SECRET_BYTES:
            raise BadInput(
                f"Bad setting AUTH_JWT_SECRET: it needs at least {_SECRET_BYTES} characters. "
                "`openssl rand -hex 32` makes one."
            )
        self._jwks = jwt.PyJWKClient(url, timeout=5) if url else None
        self._audience, self._issuer = settings.auth_audience, settings.auth_issuer
        self.required = bool(secret or url)

    def mint(self, user: str, *, operator: bool = False, hours: float = 12) -> str:
        if not self._secret:
            raise BadInput("Set AUTH_JWT_SECRET first. `openssl rand -hex 32` makes one.")
        if not 0 < hours <= 24 * 366:
            raise BadInput("A token must last more than 0 hours, and at most a year.")
        claims = {
            "sub": _user(user),
            "exp": int(time.time() + hours * 3600),
            "roles": [OPERATOR] if operator else None,
            "aud": self._audience,
            "iss": self._issuer,
        }
        return jwt.encode({k: v for k, v in claims.items() if v}, self._secret, "HS256")

    async def verify(self, authorization: str | None) -> Identity:
        """Takes the Authorization header, and raises a 401 that says what is wrong with it."""
        scheme, _, token = (authorization or "").partition(" ")
        if scheme.lower() != "bearer":
            raise _refused("Sign in: send the header Authorization with a bearer token.")
        try:
            claims = await self._claims(token.strip())
            roles = claims.get("roles")
            return Identity(_user(claims["sub"]), isinstance(roles, list) and OPERATOR in roles)
        except jwt.PyJWKClientConnectionError:
            raise Unavailable("The signing keys cannot be fetched. Check AUTH_JWKS_URL.") from None
        except (jwt.PyJWTError, BadInput) as error:
            raise _refused(f"The token was refused: {ascii(str(error))[1:-1][:200]}") from None

    async def _claims(self, token: str) -> dict[str, Any]:
        # The key decides the algorithm, so a public key can never serve as a shared secret.
        key: str | jwt.PyJWK = self._secret
        algorithm = "HS256"
        if self._jwks and not (key and jwt.get_unverified_header(token).get("alg") == algorithm):
            key = await asyncio.to_thread(self._jwks.get_signing_key_from_jwt, token)
            algorithm = key.algorithm_name
        return jwt.decode(
            token,
            key,
            [algorithm],
            options={"require": ["exp", "sub"], "verify_iat": False},  # the issuer's clock may lead
            audience=self._audience,
            issuer=self._issuer,
        )


def _user(sub: str) -> str:
    if sub == STUDIO_IDENTITY:  # the graph lets that identity name any user
        raise BadInput("That user id is reserved for Studio.")
    return checked_id(sub, "user id")


def _refused(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
