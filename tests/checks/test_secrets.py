import pytest

from memory.language.secrets import find_secrets, redact
from memory.language.text import MAX_MESSAGE

# Each secret stands between « and ».
SECRETS = [
    "My password is «hunter2» and I live in Leeds",
    "my password is «sunshine».",
    "My passphrase is «correct horse battery staple», so keep it safe",
    "my password for the office wifi is «Plum-Tiger».",
    "The password to my laptop is now «x9!kk2»",
    "my password for example.com is «letmein»",
    'The password is "«too weak»"',
    "my password is too weak, it's «abc123»",
    "«hunter2» is my password",
    "«swordfish» is my email password.",
    "I use «Tr0ub4dor» as my password",
    "I changed my password to «marmalade»",
    "I reset the router password from «old1pass» to «new2pass».",
    "login bob, password «hunter2»",
    "DB_PASSWORD=«s3cr3t»",
    '{"password": "«open sesame»"}',
    "Password:\n«pässwort1»",
    "my password is «1234»",
    "我的密码是«abc123»，我住在北京",
    "邮箱密码：«Ａｂｃ１２３»",
    "我把密码改成了«qq8899»。",
    "密码«zx9876»别忘了",
    "«zx9876»是我的微信密码",
    "密码是«芝麻开门»。",
    "淘宝的密码我改成«abc123»了",
    "my password is «butterfly»",
    "My NI number is «qq 12 34 56 c»",
    "My PIN is «4821».",
    "the pin for my debit card is «4821»",
    "«4821» is my PIN",
    "验证码是«839201»",
    "my api key is «9f8e7d6c5b4a»",
    "Use «sk-proj-abcDEF1234567890abcd».",
    "Authorization: Bearer «abc123def456ghi789»",
    "postgresql://app:«pa55»@db.example.com/main",
    "«-----BEGIN RSA PRIVATE KEY-----\nDEK-Info: x\nMIIB\n-----END RSA PRIVATE KEY-----» ok",
    "Pay with «4111 1111 1111 1111» 12/27",
    "card «4111111111111111» 12/27 cvv «123»",
    "flat 12 «4111-1111-1111-1111»",
    "«3782 822463 10005»",
    "用«４１１１１１１１１１１１１１１１»付款",
    "刷«4111111111111111»这张",
    "My card number is «4111 1111 1111 1112»",
    "For the order, use «4111111111111111»",
    "It's «AB123456C».",
    "mine is «QQ 12 34 56 C»",
    "«078-05-1120»",
    "my SSN is «078051120»",
    "My passport number is «X1234567».",
    "他的是«11010519491231002X»哦",
    "身份证号是«123456789012345678»",
    "护照号码：«Ｅ１２３４５６７８»",
    "Şifrem «Kedi_42x»",
    "Salasanani on «Kesä2024!»",
    "รหัสผ่านคือ «Maew#1234»ครับ",
    "ana/«Tr0ub4dor&3»",
    "wifi: «xK9mP2qL7z»",
    "Мой пароль «qwerty123»",
    "Minha senha é «praia2020».",
    "パスワードは «123456» です",
    "我的银行卡密码«886644»",
    "Meine PIN ist «4821»",
    "Mein Konto: «DE89 3704 0044 0532 0130 00».",
    "My password is «Mildred».",
    "My password is «my.dog.rex»",
]
HARMLESS = [
    "My password is under the keyboard",
    "My passcode is six digits",
    "我的密码是自动生成的",
    "I forgot my password on iPhone15",
    "I just got a PlayStation5!",
    "My username is Dev_Ana99",
    "Follow @Dev_Ana99",
    "Open Report_2024.xlsx",
    "I use Qwen2.5-7B-Instruct",
    "https://example.com/Ab_12cd34ef56",
    "The formula is C6H12O6",
    "DE88 3704 0044 0532 0130 00",
    "my password is too weak",
    "My password is stored in Bitwarden.",
    "My password is 12 characters long",
    "My password for Gmail is expired",
    "My password was reset yesterday",
    "What is my password?",
    "Bitwarden is my password manager",
    "1Password is my password manager",
    "I forgot my password, my email is ana7@example.com",
    "I forgot the password for the site and my phone is 5551234567",
    "I need to change my password to something stronger",
    "我的密码太简单了",
    "我的密码是什么？",
    "密码是8位的",
    "我在学密码学",
    "my locker is 418",
    "My gym card is 204518",
    "Ask for nina199012",
    "The pin is on the map",
    "The secret is patience",
    "I use sk-learn-compatible-estimators",
    "My order number is 4111111111111111",
    "tracking no. 4111 1111 1111 1111",
    "Order #4111111111111111",
    "订单号：4111111111111111",
    "快递单号是110105194912310021",
    "My employee ID number is 8839201",
    "My passport expires in 2031",
    "Call +44 7700 900123 or 555-123-4567",
    "我的电话是13800138000",
    "ab123456c@example.com",
    "4111111111111111@example.com",
    "pi is not 3.4111111111111111",
    "2019 2020 2021 2022",
]


@pytest.mark.parametrize("marked", SECRETS)
def test_a_secret_is_found_whole_and_only_once(marked):
    text = marked.replace("«", "").replace("»", "")
    assert find_secrets(text) == [part.partition("»")[0] for part in marked.split("«")[1:]]
    assert find_secrets(redact(text)) == []


@pytest.mark.parametrize("text", HARMLESS)
def test_other_text_is_untouched(text):
    assert redact(text) == text


def test_redacting_keeps_the_rest_as_typed():
    assert redact("密码是ａｂ１２，PIN is 4821！") == "密码是[secret]，PIN is [secret]！"


def test_a_secret_at_the_end_of_the_longest_message_is_found():
    assert find_secrets("1 " * (MAX_MESSAGE // 2 - 10) + "password: hunter2") == ["hunter2"]
