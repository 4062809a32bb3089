"""Bearer JWTs: `sub` is the user; `roles`, `tenant` and `spaces` say what they may reach."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jwt
from fastapi import HTTPException

from about import NAME
from errors import BadInput, Unavailable, describe
from memory import checked_id, checked_spaces
from settings import Settings
from state.context import STUDIO_IDENTITY

OPERATOR, SERVICE = "operator", "service"

_SECRET_BYTES = 32  # RFC 7518's minimum: a shorter one can be guessed from a single token
_CLOCK_LEAD = 60  # seconds by which the issuer's clock may be ahead of ours
_FETCH_HEADERS = {"User-Agent": NAME}  # Cloudflare can refuse Python's default

log = logging.getLogger("recollect.web")


@dataclass(frozen=True)
class Identity:
    user: str
    operator: bool
    """Reviews the memory of any user in the tenant."""
    service: bool = False
    """An application, which acts for any user in the tenant."""
    tenant: str = ""
    spaces: tuple[str, ...] = ()


class Tokens:
    def __init__(self, settings: Settings) -> None:
        secret, url = settings.auth_jwt_secret, settings.auth_jwks_url
        self._secret = secret.get_secret_value() if secret else ""
        if secret and len(self._secret.encode()) < _SECRET_BYTES:
            raise BadInput(
                f"Bad setting AUTH_JWT_SECRET: it needs at least {_SECRET_BYTES} characters. "
                "`openssl rand -hex 32` makes one."
            )
        self._jwks = jwt.PyJWKClient(url, timeout=5, headers=_FETCH_HEADERS) if url else None
        self._audience, self._issuer = settings.auth_audience, settings.auth_issuer
        self.required = bool(secret or url)
        self.provider = self._issuer if url else None
        """The OAuth server at which users sign in, if there is one."""
        if url and not self._issuer:
            log.warning("Set AUTH_ISSUER: a provider may sign for other customers with these keys.")
        if url and not self._audience:
            log.warning("Set AUTH_AUDIENCE, or a token for another app of yours may be accepted.")

    def mint(
        self,
        user: str,
        *,
        operator: bool = False,
        service: bool = False,
        tenant: str | None = None,
        spaces: Sequence[str] = (),
        hours: float = 12,
    ) -> str:
        if not self._secret:
            raise BadInput("Set AUTH_JWT_SECRET first. `openssl rand -hex 32` makes one.")
        if not 0 < hours <= 24 * 366:
            raise BadInput("A token must last more than 0 hours, and at most a year.")
        claims = {
            "sub": _user(user),
            "exp": int(time.time() + hours * 3600),
            "roles": [role for role, has in ((OPERATOR, operator), (SERVICE, service)) if has],
            "tenant": _tenant(tenant),
            "spaces": checked_spaces(spaces),
            "aud": self._audience,
            "iss": self._issuer,
        }
        return jwt.encode({k: v for k, v in claims.items() if v}, self._secret, "HS256")

    async def verify(self, authorization: str | None) -> Identity:
        """Return the caller in an Authorization header, or raise a 401 that says why not."""
        scheme, _, token = (authorization or "").partition(" ")
        if scheme.lower() != "bearer":
            raise _refused("Sign in: send the header Authorization with a bearer token.")
        try:
            return _identity(await self._claims(token.strip()))
        except jwt.PyJWKClientConnectionError as error:
            log.warning("The signing keys cannot be fetched. %s", describe(error))
            raise Unavailable("The signing keys cannot be fetched. Check AUTH_JWKS_URL.") from None
        except jwt.DecodeError:  # its own message speaks of codecs, segments and padding
            raise _refused(
                "The token was refused: it is mistyped, incomplete, or for another server."
            ) from None
        except (jwt.PyJWTError, BadInput) as error:
            raise _refused(f"The token was refused: {ascii(str(error))[1:-1][:200]}") from None

    async def _claims(self, token: str) -> dict[str, Any]:
        # The key decides the algorithm, so a public key can never serve as a shared secret.
        key: str | jwt.PyJWK = self._secret
        algorithm = "HS256"
        if self._jwks and not (key and jwt.get_unverified_header(token).get("alg") == algorithm):
            key = await asyncio.to_thread(self._jwks.get_signing_key_from_jwt, token)
            algorithm = key.algorithm_name
        # Cognito's access tokens have no `aud`, and name the app in `client_id`.
        unchecked = jwt.decode(token, options={"verify_signature": False})
        named_as_client = "aud" not in unchecked and unchecked.get("client_id") == self._audience
        claims = jwt.decode(
            token,
            key,
            [algorithm],
            options={"require": ["exp", "sub"], "verify_iat": False},
            audience=None if named_as_client else self._audience,
            issuer=self._issuer,
            leeway=_CLOCK_LEAD,
        )
        if int(claims["exp"]) <= time.time():  # the leeway is for `nbf` alone
            raise jwt.ExpiredSignatureError("Signature has expired")
        return claims


def _identity(claims: dict[str, Any]) -> Identity:
    """Read the caller from the claims. Change this if your provider uses other names."""
    roles = claims["roles"] if isinstance(claims.get("roles"), list) else []
    return Identity(
        _user(claims["sub"]),
        operator=OPERATOR in roles,
        service=SERVICE in roles,
        tenant=_tenant(claims.get("tenant")),
        spaces=checked_spaces(claims.get("spaces") or ()),
    )


def _user(sub: str) -> str:
    if sub == STUDIO_IDENTITY:  # the graph lets that identity name any user
        raise BadInput("That user id is reserved for Studio.")
    return checked_id(sub, "user id")


def _tenant(name: str | None) -> str:
    """An empty name is refused, since it would reach the users who have no tenant."""
    return "" if name is None else checked_id(name, "tenant")


def _refused(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
